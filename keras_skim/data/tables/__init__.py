"""Tables of cells: their header, and which columns hold the texts and the labels."""
