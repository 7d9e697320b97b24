"""Fitting the reader, which is the model that answers on the server."""
