"""The encoders that the peers run. They are those that `train` chooses between, and MiniLM."""

from typing import NamedTuple

from keras_skim import Cascade


class Encoder(NamedTuple):
    """A model on the Hugging Face hub, what goes before each text, and a text's most pieces."""

    name: str
    revision: str
    prefix: str
    limit: int


ENGLISH = Encoder(
    "intfloat/e5-small-v2", "ffb93f3bd4047442299a41ebb6fa998a38507c52", "query: ", 256
)
MINILM = Encoder(
    "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41", "", 256
)
MULTILINGUAL = Encoder(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "",
    128,
)


def encoder_of(cascade: Cascade) -> Encoder:
    """Return the encoder that a model's reader was built on."""
    used = cascade.settings["reader"], cascade.settings["vectors"]
    (encoder,) = (each for each in (ENGLISH, MINILM, MULTILINGUAL) if each.name.endswith(used))
    return encoder
