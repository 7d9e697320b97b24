"""Answering files of any size, here or on a Ray cluster, without TensorFlow."""
