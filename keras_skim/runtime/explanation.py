"""Why the skim file answers as it does, found by running it on a text without each word."""

import re
from dataclasses import dataclass

import numpy as np

from keras_skim.policy.familiarity import UNFAMILIAR
from keras_skim.runtime.results import results_of
from keras_skim.runtime.skim_file import SkimFile
from keras_skim.text.encoding import MAX_CHARS
from keras_skim.text.words import LETTER, MARK

# A word with its accents, vowel points and inner apostrophes, or else any one character.
_WORD = re.compile(rf"(?:{LETTER}|{MARK}|(?<=\w)['\u2019](?=\w))+|\S")
_MOST_WORDS = 1_000  # Different ones. Each takes a run on the whole text.


@dataclass(frozen=True)
class Word:
    """A word, and how much it adds to the answer's log-odds. A negative weight is against it."""

    word: str
    weight: float


@dataclass(frozen=True)
class Explanation:
    """The skim model's answer to a text, and the reasons for it.

    Attributes:
        explained: The label that the weights are for: the answer, or else the likeliest label.
        reason: Why the text is or is not escalated, as a sentence.
        words: The text's different words, from the most for the answer to the most against it.
    """

    text: str
    label: str
    labels: list[str]
    confidence: float
    familiarity: float | None
    gate: float
    threshold: float
    escalated: bool
    reason: str
    explained: str
    words: list[Word]


def explain(skim: SkimFile, text: str) -> Explanation:
    """Explain the answer that the device gives."""
    read, labels = text[:MAX_CHARS], skim.info["labels"]
    spans: dict[str, list[tuple[int, int]]] = {}
    for match in _WORD.finditer(read):
        if match[0].casefold() in spans or len(spans) < _MOST_WORDS:
            spans.setdefault(match[0].casefold(), []).append(match.span())
    answers = skim([read, *(_without(read, s) for s in spans.values())])
    scores, fired = answers.scores, answers.escalate
    result, *_ = results_of(answers, np.zeros(1, np.int8), labels, skim.task, False)
    label = labels.index(result.label) if result.labels else int(scores[0].argmax())
    # The unknown label is left out, so that a word is not credited just for being known.
    odds = skim.task.log_odds(scores, label, "unknown" in skim.info)
    words = [
        Word(read[slice(*own[0])], round(float(odds[0] - other), 4))
        for own, other in zip(spans.values(), odds[1:], strict=True)
    ]
    reason = _reason(result.gate, skim.threshold, result.familiarity)
    answer = result.label, result.labels, result.confidence, result.familiarity, result.gate
    words.sort(key=lambda word: -word.weight)
    return Explanation(text, *answer, skim.threshold, bool(fired[0]), reason, labels[label], words)


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    starts, ends = [0, *(end for _, end in spans)], [*(start for start, _ in spans), len(text)]
    return " ".join(text[start:end] for start, end in zip(starts, ends, strict=True))


def _reason(gate: float, threshold: float, familiarity: float | None) -> str:
    unfamiliar = familiarity is not None and familiarity < UNFAMILIAR
    if threshold < 0 or threshold >= 1:
        return f"{'Escalated' if threshold < 0 else 'Kept'}, like every text under this threshold."
    compared = (
        f"its gate of {gate:.3f} is {'above' if gate > threshold else 'not above'} {threshold:.3f}"
    )
    if gate <= threshold:
        return f"Kept{', though it is unfamiliar' * unfamiliar}: {compared}."
    cause = "the text is unlike the training texts" if unfamiliar else "the skim model is in doubt"
    return f"Escalated, since {cause}: {compared}."
