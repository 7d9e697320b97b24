"""One module for each file format. `detection.py` chooses among them."""
