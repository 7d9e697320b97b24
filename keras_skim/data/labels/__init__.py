"""From label cells to each row's labels."""
