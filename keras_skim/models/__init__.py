"""Keras layers and functional models. Import this before loading a saved `.keras` file."""

import keras_skim.backend  # noqa: F401
from keras_skim.models.bilstm import BiLSTM
from keras_skim.models.embedding import ProjectedEmbedding, fold_embeddings
from keras_skim.models.gates import ThresholdGate, add_gate, build_decision_head, frozen_trunk
from keras_skim.models.pooling import (
    POOLINGS,
    AttentionPooling,
    LastPooling,
    MaxAttentionPooling,
    MaxPooling,
    MeanMaxPooling,
    MeanPooling,
)
from keras_skim.models.reader import build_reader
from keras_skim.models.skim import BagPooling, build_skim
from keras_skim.models.splitting import split_words
from keras_skim.models.tokenizer import Tokenizer
from keras_skim.models.word_dropout import WordDropout

__all__ = [
    "POOLINGS",
    "AttentionPooling",
    "BagPooling",
    "BiLSTM",
    "LastPooling",
    "MaxAttentionPooling",
    "MaxPooling",
    "MeanMaxPooling",
    "MeanPooling",
    "ProjectedEmbedding",
    "ThresholdGate",
    "Tokenizer",
    "WordDropout",
    "add_gate",
    "build_decision_head",
    "build_reader",
    "build_skim",
    "fold_embeddings",
    "frozen_trunk",
    "split_words",
]
