"""Which rows train the models, and which are held out to calibrate and measure them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from keras_skim.data.labels.matching import match_labels
from keras_skim.data.rows import DataSet, Label, Rows
from keras_skim.data.sampling import (
    Groups,
    copies,
    distinct,
    folds_of,
    hold_out,
    near_copies,
    without,
)
from keras_skim.errors import SkimError
from keras_skim.terminal import some_quoted
from keras_skim.text.labels import LabelIndex

NO_FOLD = -1  # The fold of a row that every fit learns from.
FEWEST_ROWS, FEWEST_ROWS_WITH_FOLDS = 20, 6
_FEWEST_FOLDS, _MOST_FOLDS = 5, 10
_ENOUGH_ANSWERS = 2_500  # Folds are fitted until this many texts have an out-of-fold answer.
_HELD_OUT = 0.1  # The share of the rows for validation, and also the share for testing.
_SMALL_HELD_OUT = 100  # Small data sets give up to a sixth of their rows to reach this many.
_MOST_HELD_OUT = 5_000
_NO_ROWS = Rows([], [])


@dataclass(frozen=True)
class Splits:
    """A data set's rows, by what each is used for.

    Each model is fitted once without each fold, and then on all of `train`, which is the fit that
    ships. With no folds there is only that last fit, and `valid` is held out in their place.

    Attributes:
        labels: What the models learn. The unknown label comes last, if it has rows.
        train: The rows that fit the weights.
        valid: The rows that calibrate confidence and set the threshold, if there are no folds.
        test: The rows that the report measures, if there are any. Nothing is tuned on them.
        promise: The rows that set the threshold under `--max-loss`, and do nothing else.
        fold_of: The fold of each training text that is in one.
        phrases: The labelled phrases of the training sentences, if the data is a treebank.
        notes: What the user should know about the split.
        unknown: The answer to a text that fits no other label.
    """

    labels: list[str]
    train: Rows
    valid: Rows = _NO_ROWS
    test: Rows = _NO_ROWS
    promise: Rows = _NO_ROWS
    fold_of: Mapping[str, int] = field(default_factory=dict)
    phrases: Mapping[str, Rows] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    unknown: str | None = None

    @cached_property
    def fits(self) -> int:
        """How many times each model is fitted. Fit `n` leaves out fold `n`, if there is one."""
        return len(set(self.fold_of.values())) + 1

    def folds(self, texts: Sequence[str]) -> NDArray[np.int_]:
        """Return each text's fold, or `NO_FOLD`."""
        return np.array([self.fold_of.get(text, NO_FOLD) for text in texts], int)

    def answered(self) -> tuple[Rows, NDArray[np.int_]]:
        """Return the rows that get a held-out answer, and the fit that gives each one."""
        rows = self.valid or self.train.take(np.flatnonzero(self.folds(self.train.texts) >= 0))
        return rows, np.maximum(self.folds(rows.texts), 0)

    @property
    def answers(self) -> list[str]:
        """The labels of the finished model, which end with the unknown label."""
        return [*dict.fromkeys([*self.labels, *filter(None, [self.unknown])])]

    def held_out(self) -> Rows:
        """Return the rows that no weights may learn from."""
        return self.valid + self.test + self.promise

    def examples(self) -> Rows:
        """Return the training rows, or a treebank's distinct phrases."""
        found: dict[str, Label] = {}
        for rows in self.phrases.values():
            found.update(zip(rows.texts, rows.labels, strict=True))
        own = without(Rows(list(found), list(found.values())), self.held_out()) if found else None
        return own or self.train

    def sentences(self) -> list[str]:
        """Return the training texts, with a treebank's neutral sentences, whose phrases train."""
        return list(self.phrases) or self.train.texts

    def hold_out_examples(self, share: float, seed: int) -> tuple[Rows, Rows]:
        """Split the examples by sentence. The held-out part has no phrase of the other."""
        grade = dict(zip(self.train.texts, self.train.labels, strict=True))
        sentences = Rows(self.sentences(), [grade.get(text, "") for text in self.sentences()])
        parts = hold_out(sentences if self.phrases else self.train, share * len(sentences), seed)
        kept, held = (
            replace(self, train=rows, phrases=_phrases_of(self.phrases, rows.texts)).examples()
            for rows in parts
        )
        return kept, without(held, kept)


Splitter = Callable[[Splits, int], Splits]  # Takes the rows and a seed, and holds some out.


def by_folds(data: Splits, seed: int) -> Splits:
    """Cross-validate, so that every row trains. Larger data sets need only some of their folds."""
    data, groups = _grouped(data, FEWEST_ROWS_WITH_FOLDS)
    texts = len(copies(data.train))
    count = min(max(texts // _ENOUGH_ANSWERS, _FEWEST_FOLDS), _MOST_FOLDS)
    folds = folds_of(data.train, count, groups).tolist()
    fitted = math.ceil(_ENOUGH_ANSWERS * count / texts)
    pairs = zip(data.train.texts, folds, strict=True)
    return replace(data, fold_of={text: fold for text, fold in pairs if fold < fitted})


def by_holdout(data: Splits, seed: int) -> Splits:
    """Hold out whichever of validation and test rows the data lacks, so that one fit is enough."""
    size = _held_out_size(len(data.train))
    if not (data.valid and data.test):
        data, groups = _grouped(data, FEWEST_ROWS)
        _, test = hold_out(data.train, 0 if data.test else size, seed, groups)
        taken = set(test.texts)
        rest = [group for group in groups if data.train.texts[group[0]] not in taken]
        train, valid = hold_out(data.train, 0 if data.valid else size, seed, rest)
        data = replace(data, train=train, valid=data.valid or valid, test=data.test or test)
    if min(len(data.valid), len(data.test)) < 1:
        raise _too_few()
    return data


def split(
    data: DataSet,
    seed: int,
    promise_rows: int = 0,
    splitter: Splitter = by_holdout,
    unknown: str | None = None,
    described: Iterable[str] = (),
) -> Splits:
    """Check the labels, and take from the training rows whichever parts the data does not bring.

    `promise_rows` is the fewest rows that `--max-loss` needs, or 0 without it. `unknown` and the
    `described` labels need have no rows.
    """
    splits = _with_given_parts(_labelled(data.train, unknown, described), data)
    if promise_rows:
        splits = _with_promise(splits, promise_rows, seed)
    splits, notes = splitter(splits, seed), []
    if rare := [label for label, count in sorted(splits.train.counts().items()) if count < 5]:
        notes.append(f"Under 5 training rows are too few to learn or measure {some_quoted(rare)}.")
    if (measured := len(splits.test or splits.train)) < _SMALL_HELD_OUT:
        notes.append(
            f"With only {measured} rows to measure, the figures are rough. Add rows if you can."
        )
    gone = set(data.train.texts) - set(splits.train.texts)
    phrases = _phrases_of(data.phrases, [text for text in data.phrases if text not in gone])
    return replace(splits, phrases=phrases, notes=(*splits.notes, *notes))


def _labelled(train: Rows, unknown: str | None, described: Iterable[str]) -> Splits:
    """List the labels, and spell the unknown label as the rows do."""
    index, notes = LabelIndex(own := sorted(train.counts())), []
    labels = sorted({*own, *(name for name in described if index.find(name) is None)})
    if rowless := sorted(set(labels) - set(own)):
        notes.append(
            f"With no training row, only a name or a description teaches {some_quoted(rowless)}."
        )
    if len(labels) < 2:
        raise SkimError(
            f"A classifier needs two labels or more, and the rows have only {some_quoted(labels)}. "
            "Add rows of another label, or check --label-column."
        )
    # A column of ids or of free text has a new value in nearly every row.
    if len(train) >= FEWEST_ROWS_WITH_FOLDS and len(own) > train.counts().total() / 2:
        raise SkimError(
            f"The {len(train):,} rows have {len(own):,} different labels, such as "
            f"{some_quoted(labels[:3])}. Add rows for each label, or check --label-column."
        )
    if unknown and (position := LabelIndex(labels).find(unknown)) is not None:
        labels.append(unknown := labels.pop(position))
    return Splits(labels, train, notes=tuple(notes), unknown=unknown)


def _with_given_parts(splits: Splits, data: DataSet) -> Splits:
    """Add the data's own validation and test rows, so that no text is in two parts."""
    train, answers, notes = splits.train, splits.answers, list(splits.notes)
    valid = match_labels(data.valid or _NO_ROWS, answers, "validation", train.multilabel)
    test = match_labels(data.test or _NO_ROWS, answers, "test", train.multilabel)
    if answers != splits.labels and (count := valid.counts()[answers[-1]]):
        notes.append(
            f"Left out {count:,} validation rows of {splits.unknown!r}, which training lacks."
        )
        valid = valid.ordinary(splits.unknown)
    if count := len(valid) - len(valid := without(valid, test)):
        notes.append(f"Left out {count:,} validation rows that are test rows too.")
    if count := len(train) - len(train := without(train, valid + test)):
        notes.append(
            f"Left out {count:,} training rows whose text is also in the validation or test rows."
        )
    if lost := sorted(set(splits.train.counts()) - set(train.counts())):
        raise SkimError(
            f"Every training text of {some_quoted(lost)} is also a validation or test text. "
            "Give --valid and --test other rows than the training rows, or leave them out."
        )
    return replace(splits, train=train, valid=valid, test=test, notes=tuple(notes))


def _with_promise(splits: Splits, fewest: int, seed: int) -> Splits:
    """Hold out the rows of `--max-loss`, which counts each text once."""
    train, promise, texts = splits.train, _NO_ROWS, len(distinct(splits.train))
    wanted = max((fewest * 1.05 + 2) * len(train) / texts, 1.5 * _held_out_size(len(train)))
    for size in (wanted, 1.2 * wanted):  # Groups of near-copies make the count uncertain.
        if wanted <= len(splits.train) / 2.9 and len(distinct(promise)) < fewest:
            train, promise = hold_out(splits.train, size, seed)
    if len(distinct(promise)) < fewest:
        raise SkimError(
            f"This --max-loss takes at least {fewest:,} rows that are used for nothing else, and "
            f"so about {math.ceil(fewest * 3.2):,} different texts in all. There are {texts:,}. "
            "Add rows, allow a larger loss, or use --escalate."
        )
    return replace(splits, train=train, promise=promise)


def _grouped(data: Splits, fewest: int) -> tuple[Splits, Groups]:
    """Group the training rows' near-copies, and note how many groups there are."""
    if len(data.train) < fewest:
        raise SkimError(f"Training takes at least {fewest} rows, and there are {len(data.train)}.")
    groups, texts = near_copies(data.train), copies(data.train)
    if len(texts) <= len(data.train.counts()) and not data.train.multilabel:
        raise _too_few()
    if len(groups) == len(texts):
        return data, groups
    told = f"The {len(data.train):,} rows form {len(groups):,} groups of near-copies."
    if len(groups) >= fewest:
        told += " Each group is held out as a whole, so that copies do not inflate the figures."
    else:
        told += (
            " That is too few to hold a group out, so the figures hold only for more copies of "
            "these texts. Add rows that are worded differently."
        )
        groups = texts
    return replace(data, notes=(*data.notes, told)), groups


def _held_out_size(rows: int) -> float:
    return min(max(rows * _HELD_OUT, min(rows / 6, _SMALL_HELD_OUT)), _MOST_HELD_OUT)


def _too_few() -> SkimError:
    return SkimError("Too few different texts to hold any out. Add more texts for each label.")


def _phrases_of(phrases: Mapping[str, Rows], sentences: list[str]) -> dict[str, Rows]:
    return {text: phrases[text] for text in sentences if text in phrases}
