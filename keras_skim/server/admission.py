"""Deciding whether the reader can take on another request."""

from collections.abc import Iterable

from keras_skim.server.guard import overloaded


def admit(size: int, others: Iterable[int], limit: int) -> None:
    """Raise a 503 if the requests under way would delay a new one by `limit` or more.

    Requests take turns, so each of the others delays the new one by at most the new one's own
    size. A long request therefore shuts out other long ones, but not single texts.
    """
    if sum(min(other, size) for other in others) >= limit:
        raise overloaded()
