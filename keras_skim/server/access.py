"""Who may use the server."""

import hmac
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from keras_skim.errors import SkimError
from keras_skim.network.wire import TOKEN_VARIABLE, bearer_token, is_loopback

# Only a DNS name can be rebound to this machine. Android's emulator says 10.0.2.2.
_UNNAMED_HOST = re.compile(r"(localhost|[\d.]+|\[[\da-f:.]+\])(:\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Access:
    """The server's rules.

    Attributes:
        token: The bearer token that callers need.
        local: There is no token because only this machine should call.
        origins: Other sites whose pages may call.
    """

    token: str | None = field(default=None, repr=False)
    local: bool = True
    origins: tuple[str, ...] = ()

    def knows(self, authorization: str) -> bool:
        """Tell whether an Authorization header has the token, if one is needed."""
        scheme, _, given = authorization.partition(" ")
        return self.token is None or (
            scheme.lower() == "bearer"
            and hmac.compare_digest(given.strip().encode(), self.token.encode())
        )

    def answers_to(self, host: str) -> bool:
        """Tell whether a Host header is safe. A web page can point its own name at loopback."""
        return not self.local or bool(_UNNAMED_HOST.fullmatch(host))


def access_for(host: str, no_token: bool, origins: Sequence[str]) -> Access:
    """Return the rules for listening on a host, or refuse to open the server by accident."""
    token = bearer_token()
    if token and no_token:
        raise SkimError(f"{TOKEN_VARIABLE} is set. Either unset it or drop --no-token.")
    if not (token or no_token or is_loopback(host)):
        raise SkimError(
            f"Other machines can reach {host!r}, so the server needs a token: set {TOKEN_VARIABLE} "
            "to a long random string. Pass --no-token to answer anyone."
        )
    origins = tuple(origin.lower().removesuffix("/") for origin in origins)
    if not all(re.fullmatch(r"\*|[a-z][a-z+.-]*://[^/\s]+", origin) for origin in origins):
        raise SkimError("--allow-origin takes a site with no path, such as https://example.com.")
    return Access(token, local=not (token or no_token), origins=origins)
