"""More texts for the skim model to learn from, and the reader's labels for them."""
