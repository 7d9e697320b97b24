"""What every worker of one server is given."""

from pathlib import Path
from typing import NamedTuple

from keras_skim.data.capture import Capture
from keras_skim.network.llm import LLMClient
from keras_skim.runtime.manifest import ModelFiles
from keras_skim.server.access import Access


class Service(NamedTuple):
    """A model, and how to serve it.

    Attributes:
        litert: LiteRT.js's folder, for the demo page.
        capture: Where the texts are kept, if they are.
        llm: Where the reader is, if it is an LLM.
        cache_size: How many recent answers each worker remembers.
        threads: How many cores each worker reads on.
    """

    files: ModelFiles
    access: Access
    litert: Path | None = None
    capture: Capture | None = None
    llm: LLMClient | None = None
    cache_size: int = 0
    threads: int = 1
