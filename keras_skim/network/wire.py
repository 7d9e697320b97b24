"""What the server and its clients agree on."""

import ipaddress
import os
import re

from keras_skim.errors import SkimError, wrong_type

READ_PATH = "/v1/read"
MAX_TEXTS = 256
MAX_BODY_BYTES = 512 * 1024
DEFAULT_DEADLINE, LLM_DEADLINE = 2.0, 30.0  # The seconds that a client waits for the server.
TOKEN_VARIABLE = "KERAS_SKIM_TOKEN"


def bearer_token(given: str | None = None) -> str | None:
    """Return the given token, or else the environment's. An empty one is none.

    Example:
        >>> bearer_token(" secret ")
        'secret'
    """
    if not isinstance(given, str | None):
        raise wrong_type("token", "a string", given)
    token = (os.environ.get(TOKEN_VARIABLE, "") if given is None else given).strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise SkimError("A token takes only ASCII letters, digits and punctuation, and no spaces.")
    return token or None


def is_loopback(host: str) -> bool:
    """Tell whether a host name or address means this machine alone.

    Example:
        >>> is_loopback("::1"), is_loopback("0.0.0.0")
        (True, False)
    """
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
