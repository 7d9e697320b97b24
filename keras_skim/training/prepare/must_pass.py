"""`--must-pass`: checking the phrases before training, and the finished file after it."""

from collections import defaultdict
from dataclasses import replace
from itertools import compress

import numpy as np

from keras_skim.data.labels.matching import match_labels
from keras_skim.data.rows import Rows, names_of
from keras_skim.errors import SkimError
from keras_skim.policy.phrases import phrase_key, spellings
from keras_skim.runtime.skim_file import SkimFile
from keras_skim.terminal import some_quoted
from keras_skim.training.prepare.data import TrainingData


def with_must_pass(data: TrainingData, phrases: Rows) -> TrainingData:
    """Add the phrases, and take them out of the test rows, whose figures they would flatter."""
    phrases = match_labels(phrases, data.answers, "must-pass", data.task.multilabel)
    answers, wrong = defaultdict(set), []
    for text, label in zip(phrases.texts, phrases.labels, strict=True):
        answers[key := phrase_key(text)].add(names := frozenset(names_of(label)))
        if len(answers[key]) > 1 or (data.unknown in names and len(names) > 1):
            wrong.append(text)
    if wrong:
        raise SkimError(
            "These must-pass phrases have labels that contradict each other: "
            f"{some_quoted(wrong, 10)}. Case and final punctuation do not tell two phrases apart. "
            "Keep one answer for each."
        )
    test = data.test.take(i for i, x in enumerate(data.test.texts) if phrase_key(x) not in answers)
    if data.test and not test:
        raise SkimError("Every test row is a must-pass phrase. Give --test other rows.")
    return replace(data, must_pass=phrases, test=test)


def check_must_pass(skim: SkimFile, phrases: Rows) -> None:
    """Fail unless the file answers every phrase by itself, in each case and with a final mark."""
    wanted, holds = phrases.flags(skim.info["labels"]), np.ones(len(phrases), bool)
    for texts in zip(*([*spellings(text), f"{text}!"] for text in phrases.texts), strict=True):
        answers = skim(texts)
        holds &= (answers.chosen == wanted).all(1) & ~answers.escalate
    if not holds.all():
        failed = some_quoted(compress(phrases.texts, ~holds), 10)
        raise SkimError(
            f"Must-pass phrases: {holds.sum():,} of {len(holds):,} hold, so nothing was written. "
            f"These do not: {failed}. The file cannot tell apart phrases that differ only in "
            "accents or look-alike letters, so give such phrases the same label."
        )
