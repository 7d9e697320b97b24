"""What turns probabilities into answers: the task, familiarity, offsets and the threshold."""
