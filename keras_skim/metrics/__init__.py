"""Measurement on NumPy arrays: the trade-off curve, F1, intervals and calibration error."""
