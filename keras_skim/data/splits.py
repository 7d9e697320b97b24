"""Which rows do what. Splits are stratified, and copies of a text never straddle them."""

import hashlib
import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from keras_skim.data.cleaning import some
from keras_skim.data.rows import DataSet, Label, Rows, described_rows, names_of
from keras_skim.errors import SkimError
from keras_skim.text.labels import LabelIndex

FEWEST_ROWS, FEWEST_ROWS_WITH_FOLDS = 20, 6
MOST_TEXTS_WITH_FOLDS = 2_500  # With more, holding some out costs little, and folds cost much.
_HELD_OUT = 0.1  # of the rows for validation, and as many for the test
_SMALL_HELD_OUT = 100  # Small data sets give up to a sixth of their rows to reach this many.
_MOST_HELD_OUT = 5_000


@dataclass(frozen=True)
class Splits:
    """A data set, ready to train on.

    Attributes:
        labels: What the models learn. The unknown label comes last, if it has rows.
        train: Fits the weights.
        valid: Stops training, chooses the gate, calibrates confidence and sets the threshold.
        test: Is measured, and chooses nothing.
        promise: Sets the threshold under `--max-loss`, and does nothing else.
        phrases: The labelled phrases of the training sentences, if the data is a treebank.
        notes: What the user should know about the split.
        unlabelled: More texts for a teacher, none of which overlaps a held-out row.
        folded: No rows were taken from `train` to validate or test. Where `valid` or `test` is
            empty, out-of-fold answers do its job.
        unknown: The answer to a text that fits no other label.
        descriptions: What some of the labels mean. They need have no rows.
        model_labelled: A teacher gave the rows their labels.
        true_test: The test rows, if there are any, have the user's own labels.
        sampled: The rows are like the texts to come, and not made up or captured.
    """

    labels: list[str]
    train: Rows
    valid: Rows
    test: Rows
    promise: Rows
    phrases: Mapping[str, Rows]
    notes: tuple[str, ...] = ()
    unlabelled: Sequence[str] = ()
    folded: bool = False
    unknown: str | None = None
    descriptions: Mapping[str, str] = field(default_factory=dict)
    model_labelled: bool = False
    true_test: bool = True
    sampled: bool = True

    @property
    def answers(self) -> list[str]:
        """The labels of the finished model, which end with the unknown label."""
        return [*dict.fromkeys([*self.labels, *filter(None, [self.unknown])])]

    def described(self, named: bool = True) -> Rows:
        """Return rows of the names and descriptions: of all labels, or else of those given."""
        names = dict.fromkeys(self.labels if named else (), "")
        return described_rows(names | dict(self.descriptions), self.train.multilabel)

    def descriptions_only(self) -> list[str]:
        """Return the names and the descriptions that the user gave."""
        return self.described(named=False).texts

    def held_out(self) -> Rows:
        """Return the rows that no weights may learn from."""
        return self.valid + self.test + self.promise

    def examples(self) -> Rows:
        """Return what the models learn from: the distinct phrases, or else the rows."""
        if not self.phrases:
            return self.train
        found: dict[str, Label] = {}
        for rows in self.phrases.values():
            found.update(zip(rows.texts, rows.labels, strict=True))
        return without(Rows(list(found), list(found.values())), self.held_out())

    def sentences(self) -> list[str]:
        """Return the whole training texts, those that only lend their phrases included."""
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


def fingerprint(text: str) -> str:
    """Return what copies of a text share: case and spacing do not count."""
    plain = " ".join(text.casefold().split()).encode("utf-8", "surrogatepass")
    return hashlib.blake2b(plain, digest_size=8).hexdigest()


def without(rows: Rows, others: Rows) -> Rows:
    """Return the rows whose text is not among the others."""
    taken = set(map(fingerprint, others.texts))
    return rows.take(i for i, text in enumerate(rows.texts) if fingerprint(text) not in taken)


def distinct(rows: Rows) -> Rows:
    """Return the first row of each text."""
    return rows.take(sorted(group[0] for group in copies(rows)))


def hold_out(rows: Rows, size: float, seed: int) -> tuple[Rows, Rows]:
    """Return the rest, and about `size` rows with the labels in proportion.

    Copies of a text stay together, and each label keeps at least one text.
    """
    from sklearn.utils import resample

    groups = copies(rows)
    groups = [groups[i] for i in np.random.default_rng(seed).permutation(len(groups))]
    of_row = rows.strata()
    strata = [min(of_row[i] for i in group) for group in groups]
    count = round(size * len(groups) / len(rows))
    pool = np.arange(len(groups))
    drawn = (
        resample(pool, replace=False, n_samples=count, stratify=strata, random_state=seed)
        if count
        else []
    )
    held = set(drawn)
    names = [{name for i in group for name in names_of(rows.labels[i])} for group in groups]
    kept = set().union(*(names[n] for n in range(len(groups)) if n not in held))
    held = {n for n in held if names[n] <= kept}
    rest, chosen = (
        rows.take(i for n, group in enumerate(groups) if (n in held) == side for i in group)
        for side in (False, True)
    )
    return rest, chosen


def folds_of(rows: Rows, most: int, seed: int) -> NDArray[np.int_]:
    """Return a fold for each of some distinct rows, with the labels in proportion."""
    from sklearn.model_selection import StratifiedKFold

    count = max(min(most, max(Counter(rows.strata()).values())), 2)
    folds, splitter = (
        np.zeros(len(rows), int),
        StratifiedKFold(count, shuffle=True, random_state=seed),
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # Of rare labels, which `split` has named.
        for fold, (_, held) in enumerate(splitter.split(folds, rows.strata())):
            folds[held] = fold
    return folds


def match_labels(rows: Rows, labels: list[str], where: str, multilabel: bool = False) -> Rows:
    """Spell the rows' labels as the model does. A label that training never saw is an error."""
    index = LabelIndex(labels)
    found = {label: index.find(label) for label in rows.counts()}
    if unseen := sorted(label for label, position in found.items() if position is None):
        raise SkimError(
            f"The {where} rows have labels that training never saw: {_some(unseen)}. The known "
            f"labels are {_some(labels)}. Correct or remove those rows, or train with them."
        )
    spelled = [[labels[found[name] or 0] for name in names_of(label)] for label in rows.labels]
    if multilabel:
        return Rows(rows.texts, [*map(tuple, spelled)], rows.origins)
    if others := sum(len(names) != 1 for names in spelled):
        raise SkimError(
            f"{others:,} of the {where} rows have several labels or none, but the model gives one "
            "label a text. Keep one label on each row, or train on rows that have several."
        )
    return Rows(rows.texts, [names[0] for names in spelled], rows.origins)


def split(
    data: DataSet,
    seed: int,
    promise_rows: int = 0,
    folds: bool = False,
    unknown: str | None = None,
    descriptions: Mapping[str, str] | None = None,
) -> Splits:
    """Take from the training rows whichever parts the data does not bring.

    `promise_rows` is the fewest rows that `--max-loss` needs, or 0 without it. With `folds`, a
    small set gives up no other rows. `unknown` and the described labels need have no rows.
    """
    train, notes = data.train, []
    index = LabelIndex(own := sorted(train.counts()))
    meanings = {
        name if (place := index.find(name)) is None else own[place]: description
        for name, description in (descriptions or {}).items()
    }
    labels = sorted({*own, *meanings})
    if rowless := sorted(set(labels) - set(own)):
        notes.append(
            f"With no training row, only a name or a description teaches {_some(rowless)}."
        )
    _check(train, labels, FEWEST_ROWS_WITH_FOLDS if folds else FEWEST_ROWS)
    if unknown and (position := LabelIndex(labels).find(unknown)) is not None:
        labels.append(unknown := labels.pop(position))
    answers = [*dict.fromkeys([*labels, *filter(None, [unknown])])]
    valid = data.valid and match_labels(data.valid, answers, "validation", train.multilabel)
    test = data.test and match_labels(data.test, answers, "test", train.multilabel)
    if valid and answers != labels and (count := valid.counts()[answers[-1]]):
        notes.append(f"Left out {count:,} validation rows of {unknown!r}, which training lacks.")
        valid = valid.ordinary(unknown)
    if valid and test and len(fresh := without(valid, test)) < len(valid):
        notes.append(
            f"Left out {len(valid) - len(fresh):,} validation rows that are test rows too."
        )
        valid = fresh
    given = (valid or Rows([], [])) + (test or Rows([], []))
    if len(fresh := without(train, given)) < len(train):
        notes.append(
            f"Left out {len(train) - len(fresh):,} training rows whose text is also in the "
            "validation or test rows."
        )
        if lost := sorted(set(own) - set(fresh.counts())):
            raise SkimError(
                f"Every training text of {_some(lost)} is also a validation or test text. "
                "Give --valid and --test other rows than the training rows, or leave them out."
            )
        train = fresh

    rows = len(train)
    size = min(max(rows * _HELD_OUT, min(rows / 6, _SMALL_HELD_OUT)), _MOST_HELD_OUT)
    folded = folds and len(copies(train)) <= MOST_TEXTS_WITH_FOLDS
    if not test:
        train, test = hold_out(train, 0 if folded else size, seed)
    if not valid:
        train, valid = hold_out(train, 0 if folded else size, seed)
    if (
        max(Counter(distinct(train).strata()).values()) if folded else min(len(valid), len(test))
    ) < 2:
        raise SkimError("Too few different texts to hold any out. Add more texts for each label.")
    promise = Rows([], [])
    if promise_rows:
        repeats = len(train) / len(distinct(train))  # The promise counts each text once.
        wanted = max((promise_rows * 1.02 + 1) * repeats, 1.5 * size)
        if wanted <= rows / 3:
            train, promise = hold_out(train, wanted, seed)
        if len(distinct(promise)) < promise_rows:
            raise SkimError(
                f"This --max-loss takes at least {promise_rows:,} rows that are used for nothing "
                f"else, and so about {math.ceil(promise_rows * 3.2):,} different texts in all. "
                f"There are {round(rows / repeats):,}. "
                "Add rows, allow a larger loss, or use --escalate."
            )

    if rare := [label for label, count in sorted(train.counts().items()) if count < 5]:
        notes.append(f"Under 5 training rows are too few to learn or measure {_some(rare)}.")
    if (measured := len(test or train)) < _SMALL_HELD_OUT:
        notes.append(
            f"With only {measured} rows to measure, the figures are rough. Add rows if you can."
        )
    gone = set(data.train.texts) - set(train.texts)
    phrases = _phrases_of(data.phrases, [text for text in data.phrases if text not in gone])
    if not folded:  # With folds, the recipe keeps them apart from the rows.
        train += described_rows(meanings, train.multilabel)
    return Splits(
        labels, train, valid, test, promise, phrases, tuple(notes), (), folded, unknown, meanings
    )


def copies(rows: Rows) -> list[list[int]]:
    """Group the rows' positions by text, in an order that does not depend on the file's."""
    groups = defaultdict(list)
    for index, text in enumerate(rows.texts):
        groups[fingerprint(text)].append(index)
    return [groups[key] for key in sorted(groups)]


def _check(train: Rows, labels: list[str], fewest: int) -> None:
    if len(labels) < 2:
        raise SkimError(
            f"A classifier needs two labels or more, and the rows have only {_some(labels)}. "
            "Add rows of another label, or check --label-column."
        )
    if len(train) < fewest:
        raise SkimError(f"Training takes at least {fewest} rows, and there are {len(train)}.")
    if (count := len(train.counts())) > len(train) / 2:
        raise SkimError(
            f"The {len(train):,} rows have {count:,} different labels, such as "
            f"{_some(labels[:3])}. Add rows for each label, or check --label-column."
        )


def _phrases_of(phrases: Mapping[str, Rows], sentences: list[str]) -> dict[str, Rows]:
    return {text: phrases[text] for text in sentences if text in phrases}


def _some(labels: list[str]) -> str:
    return some([repr(label[:60]) for label in labels], limit=8)
