"""What a run checks, splits and fetches before any model is fitted."""
