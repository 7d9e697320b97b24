"""Which of the environment's API keys may be sent to an LLM's address."""

from collections.abc import Mapping

import httpx

from keras_skim.errors import SkimError
from keras_skim.network.wire import is_loopback

KEY_VARIABLE = "KERAS_SKIM_LLM_KEY"
_OPENAI_HOST = "api.openai.com"
_OPENAI_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


def key_headers(url: httpx.URL, environment: Mapping[str, str]) -> dict[str, str]:
    """Return the headers that identify the user to the API at `url`.

    `KERAS_SKIM_LLM_KEY` is the key for any address. OpenAI's own variables are often set for other
    programs, so they are sent only to OpenAI.
    """

    def read(name: str) -> str:
        value = environment.get(name, "").strip()
        if not (value.isascii() and value.isprintable()):
            raise SkimError(f"{name} holds a line break or a character that is not ASCII.")
        return value

    key, headers = read(KEY_VARIABLE), {}
    if key and url.scheme != "https" and not is_loopback(url.host):
        raise SkimError(
            f"{KEY_VARIABLE} is not sent over plain HTTP to another machine, since anyone on the "
            "way could read it. Use an https:// address, or unset it if that server needs no key."
        )
    at_openai = f".{url.host}".endswith(f".{_OPENAI_HOST}")  # Regions have subdomains.
    if at_openai and url.scheme == "https" and url.port is None:
        key = key or read("OPENAI_API_KEY")
        headers = {header: read(name) for header, name in _OPENAI_HEADERS.items() if read(name)}
    return headers | ({"Authorization": f"Bearer {key}"} if key else {})
