"""Readers: the models that answer escalated texts. None of them needs TensorFlow.

To add a kind, write a `SavedReader` in a file of its own, and add its class to `KINDS`.
"""

from keras_skim.readers.bilstm import BiLSTMReader
from keras_skim.readers.chain import ChainReader
from keras_skim.readers.encoder import EncoderReader
from keras_skim.readers.function import FunctionReader
from keras_skim.readers.llm import LLMReader
from keras_skim.readers.protocol import Reader, SavedReader
from keras_skim.readers.remote import RemoteReader
from keras_skim.readers.transformer import TransformerReader

__all__ = [
    "KINDS",
    "BiLSTMReader",
    "ChainReader",
    "EncoderReader",
    "FunctionReader",
    "LLMReader",
    "Reader",
    "RemoteReader",
    "SavedReader",
    "TransformerReader",
]

# By the name that `model.json` stores.
KINDS: dict[str, type[SavedReader]] = {
    "bilstm": BiLSTMReader,
    "encoder": EncoderReader,
    "transformer": TransformerReader,
    "function": FunctionReader,
    "llm": LLMReader,
    "local+llm": ChainReader,
}
