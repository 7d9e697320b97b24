"""From traffic to suggestions: score the texts, group those that fit badly, and choose."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from keras_skim.evaluation.model import Model
from keras_skim.suggestion.grouping import poorly_fitting_groups, typical_words
from keras_skim.suggestion.results import Group, Suggestion, Suggestions
from keras_skim.suggestion.selection import by_usefulness, first_distinct, first_of_each
from keras_skim.suggestion.signals import signals_of
from keras_skim.suggestion.traffic import Traffic
from keras_skim.terminal import note

MOST_GROUPS, _WORDS, _EXAMPLES = 15, 5, 3


def suggest(model: Model, traffic: Traffic) -> Suggestions:
    """Choose the texts to label next, and find the groups among the traffic."""
    candidates, count = traffic.candidates(model.seen), traffic.count
    signals = signals_of(candidates.texts, model)
    texts, answers = candidates.texts, signals.answers
    order = by_usefulness(signals.vectors, signals.doubt, candidates.copies)
    chosen = first_distinct(order, texts, count)
    if len(chosen) < count:
        note(f"Without near-copies, there are only {len(chosen):,} texts to suggest.")
    members = poorly_fitting_groups(signals.vectors, signals.fit)[:MOST_GROUPS]
    grouped = [[texts[index] for index in own] for own in members]
    words, groups = typical_words(grouped, texts, _WORDS), []
    for rank, own in enumerate(members):
        answer, times = Counter(answers[index] for index in own).most_common(1)[0]
        examples = [texts[index] for index in _examples(own, candidates.copies)]
        groups.append(
            Group(rank + 1, len(own), words[rank], examples, answer, times, grouped[rank])
        )
    group_of = {text: group.number for group in groups for text in group.texts}
    rows = [Suggestion(texts[i], answers[i], group_of.get(texts[i])) for i in chosen]
    return Suggestions(rows, groups, len(texts), candidates.sampled)


def _examples(members: NDArray[np.int_], copies: NDArray[np.int_]) -> NDArray[np.int_]:
    """Return a group's first members, passing over near-copies while there are others."""
    repeated = np.ones(len(members), bool)
    repeated[first_of_each(copies[members])] = False
    return members[np.argsort(repeated, kind="stable")[:_EXAMPLES]]
