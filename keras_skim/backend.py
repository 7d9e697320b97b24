"""Starting TensorFlow quietly. Import this before anything that imports TensorFlow or Keras."""

import os

from keras_skim.cores import CORES
from keras_skim.terminal import silenced

__all__ = ["keras", "tf"]

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("KERAS_BACKEND", "tensorflow")
# The BiLSTM's two directions run side by side. Half the cores each is a third faster than all.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(max(CORES // 2, 1)))

with silenced():
    import keras
    import tensorflow as tf

    tf.config.list_physical_devices()  # The search for a GPU has noise of its own.

if keras.backend.backend() != "tensorflow":
    raise ImportError("keras_skim needs Keras's TensorFlow backend: set KERAS_BACKEND=tensorflow.")
