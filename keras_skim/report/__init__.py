"""An evaluation in words: the summary in the terminal, the page, and `compare`'s verdict."""
