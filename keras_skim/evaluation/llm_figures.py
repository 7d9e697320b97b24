"""What an LLM behind the reader is sent, and what other shares would cost and gain."""

import numpy as np

from keras_skim.evaluation.answer_key import AnswerKey
from keras_skim.evaluation.result import Figures
from keras_skim.policy.chain import thresholds_for_share
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.rules import Kept
from keras_skim.readers.chat_classifier import ChatClassifier

_SHARES = (0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
_TEXTS, _SAMPLE = 1_000_000, 200


def llm_figures(
    outcomes: Outcomes, key: AnswerKey, threshold: float, llm: ChatClassifier
) -> Figures:
    """Return the points that `calibrate --llm-share` would give, and the `current` one.

    Savings are on a million texts, against sending them all. A point is left out if the LLM was not
    asked about its rows, as it is not in `evaluate`.
    """
    assert outcomes.reader.llm is not None
    asked, texts = (outcomes.gate > threshold) & outcomes.wants_llm, key.rows.texts
    tokens = np.mean([llm.question(text).tokens for text in texts[:: 1 + len(texts) // _SAMPLE]])
    unasked = np.isnan(outcomes.reader.llm[:, 0])

    def point(threshold: float, each: Outcomes, current: bool = False) -> Figures | None:
        sent = each.gate > threshold
        to_llm = sent & each.wants_llm
        if not current and (to_llm & unasked).sum() > (asked & unasked).sum():
            return None
        chosen = np.pad(each.cascade(sent).chosen, ((0, 0), (0, len(key.missing))))
        saved = _TEXTS * (1 - to_llm.mean())
        return {
            "device": float(1 - sent.mean()),
            "reader": float((sent & ~to_llm).mean()),
            "llm": float(to_llm.mean()),
            "accuracy": float(key.right(chosen).mean()),
            "requests_saved": round(saved),
            "tokens_saved": round(saved * tokens),
            "current": current,
        }

    others = (point(*thresholds_for_share(outcomes, Kept(threshold), share)) for share in _SHARES)
    by_share = {each["llm"]: each for each in (*others, point(threshold, outcomes, True)) if each}
    return {
        "share": float(asked.mean()),
        "tokens_per_request": round(tokens),
        "operating_points": [by_share[share] for share in sorted(by_share)],
    }
