"""How long a model takes to answer."""

import time
from collections.abc import Callable

from keras_skim.options import Use

_TIMED_TEXTS, _TIMED_SECONDS = 200, 0.2


def microseconds(predict: Callable[[list[str], Use], object], texts: list[str], use: Use) -> float:
    """Time `predict` on one text a call, as an app would use it."""
    sample = texts[:: 1 + len(texts) // _TIMED_TEXTS]
    for text in sample:  # The first text of each length starts an interpreter.
        predict([text], "skim")
    predict(sample[:1], "skim" if use == "skim" else "reader")
    started, count = time.perf_counter(), 0
    while count < len(sample) and time.perf_counter() - started < _TIMED_SECONDS:
        predict([sample[count]], use)
        count += 1
    return (time.perf_counter() - started) / count * 1e6
