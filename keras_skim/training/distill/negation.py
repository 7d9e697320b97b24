"""English variations whose meaning turns on a "not" or a "but", for the reader to label.

A few hundred rows hardly show what those words do, so a bag of words is sure and wrong about them.
From these it learns either to turn its answer round, or to be unsure so that the text is escalated.
"""

import re
from collections.abc import Sequence

import numpy as np

_CLAUSE_END = re.compile(r"[.,;:!?]+\s|\s-+\s|\s(?:and|but)\s")
_AUXILIARY = re.compile(
    r"\b(?:is|are|was|were|do|does|did|has|have|would|could|(am|will|can))\b|('s|'m)\b"
)
_NEGATORS = [
    "not",
    "not",
    "not",
    "never",
    "no longer",
    "hardly",
    "not very",
    "not at all",
    "not so",
]
_CONTRASTS = [", but ", ", but ", " but ", ", yet ", ". However, ", ", though "]
_LONGEST_CLAUSE = 10  # Words.


def negated(texts: Sequence[str], words: Sequence[str], count: int, seed: int) -> list[str]:
    """Return up to `count` texts, made of the texts' clauses and of `words` that favour a label.

    They are a clause that is negated, a clause cut short to end on one of the words, the same
    negated, and two clauses in contrast.
    """
    rng = np.random.default_rng(seed)
    clauses = [part.strip(" .") for text in texts for part in _CLAUSE_END.split(text)]
    clauses = [part for part in clauses if 2 <= len(part.split()) <= _LONGEST_CLAUSE]
    verbs = [found for found in map(_AUXILIARY.search, clauses) if found]
    if not (verbs and words):
        return []

    def pick(options: Sequence[str]) -> str:
        return options[int(rng.integers(len(options)))]

    def statement(negate: bool, rest: str | None) -> str:
        verb = verbs[rng.integers(len(verbs))]
        start, own = verb.string[: verb.end()], verb.string[verb.end() :]
        if negate:
            contracts = not verb.lastindex and rng.random() < 0.3
            start += "n't" if contracts else f" {pick(_NEGATORS)}"
        return " ".join(start.split()[-5:]) + (f" {rest}" if rest else own)

    def either() -> str:
        return statement(False, pick(words)) if rng.random() < 0.6 else pick(clauses)

    makers = (
        lambda: statement(True, None),
        lambda: statement(True, pick(words)),
        lambda: statement(True, pick(words)),
        lambda: statement(False, pick(words)),
        lambda: either() + pick(_CONTRASTS) + either(),
        lambda: either() + pick(_CONTRASTS) + either(),
    )
    made = (makers[number % len(makers)]() + pick(["", "."]) for number in range(count))
    return list(dict.fromkeys(made))
