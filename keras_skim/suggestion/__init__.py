"""Choosing which texts to label next, and finding groups of texts that fit no label."""
