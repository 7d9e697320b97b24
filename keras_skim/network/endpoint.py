"""The address of an LLM, which only the user gives."""

import os
from dataclasses import dataclass, field
from typing import Self

from keras_skim.errors import wrong_type
from keras_skim.network.wire import bearer_token

KEY_VARIABLE = "OPENAI_API_KEY"


@dataclass(frozen=True)
class Endpoint:
    """Where an LLM is, and its key. Neither is ever saved.

    Example:
        Endpoint.at("http://127.0.0.1:8080/v1")
    """

    url: str
    key: str | None = field(default=None, repr=False)

    @classmethod
    def at(cls, url: object) -> Self:
        """Check an address of the user's, and take the key from the environment."""
        from keras_skim.network.transport import checked_url  # httpx would slow every local start.

        if not isinstance(url, str):
            raise wrong_type("llm_url", "an address, as a string", url)
        checked_url(url, "--llm-url")
        return cls(url, bearer_token(os.environ.get(KEY_VARIABLE, "")))
