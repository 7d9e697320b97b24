"""What the skim model learns from on small data: the rows, and texts that a teacher labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from keras_skim.data.rows import Rows
from keras_skim.data.splits import Splits, without
from keras_skim.policy.task import Task, Truth
from keras_skim.policy.temperature import fit_weights
from keras_skim.readers import Reader
from keras_skim.readers.kernel import Matrix
from keras_skim.terminal import note
from keras_skim.training import settings
from keras_skim.training.distill.augmentation import augmented, mistyped
from keras_skim.training.loop.classifier import validate
from keras_skim.training.prepare.llm import llm_distillation
from keras_skim.training.reader.builder import ReaderBuilder
from keras_skim.training.reader.kernel_ridge import KernelHead
from keras_skim.training.skim.vocabulary import Vocabulary

NO_FOLD = -1


class Examples(NamedTuple):
    """Texts for the student, each made from the rows of one fold or of none.

    `targets` are `[texts, folds + 1, labels]`: the teacher's without each fold, and then with all.
    """

    texts: list[str]
    folds: NDArray[np.int_]
    weights: NDArray[np.float64]
    targets: Matrix

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> Self:
        """Put several parts in one."""
        _, *columns = zip(*parts, strict=True)
        return cls([text for part in parts for text in part.texts], *map(np.concatenate, columns))


def name_boosts(shares: Matrix) -> Matrix:
    """Return how much each label's name and description count: the more, the fewer its rows."""
    return 1 + settings.FEW_SHOT.name_boost * np.exp(-shares.sum(0) / 2)


def labelled(
    texts: list[str], shares: Matrix, folds: NDArray[np.int_], data: Splits, task: Task, seed: int
) -> list[Examples]:
    """Return the rows and the descriptions, and both with typos."""
    how, described = settings.FEW_SHOT, data.described(named=False)
    flags = described.flags(data.labels)
    weights = np.append(np.ones(len(texts)), flags @ name_boosts(shares)).astype(np.float64)
    shares = np.vstack([shares, flags], dtype=np.float32)
    targets = np.repeat(task.smoothed(shares, how.label_smoothing)[:, None], folds.max() + 2, 1)
    texts, folds = texts + described.texts, np.append(folds, np.full(len(described), NO_FOLD))
    return [
        Examples(texts, folds, how.row_weight * weights, targets),
        Examples(mistyped(texts, seed), folds, weights, targets),
    ]


@dataclass(frozen=True)
class Teacher:
    """Each fold's kernel head, and perhaps an LLM whose logits are added with these `weights`."""

    heads: KernelHead
    builder: ReaderBuilder
    llm: Reader | None = None
    weights: Sequence[float] = ()

    def beside(self, llm: Reader, texts: list[str], logits: Matrix, truth: Truth) -> Self:
        """Add an LLM, which counts for as much as it adds to the rows' out-of-fold `logits`."""
        answers = self.builder.task.logits(llm(texts))
        theirs, ours = (validate(each, truth)[0] for each in (answers, logits))
        note(f"Teacher: the LLM has {theirs:.1%} of the rows' labels, and the encoder {ours:.1%}")
        return replace(self, llm=llm, weights=fit_weights([logits, answers], truth)[0])

    def examples(
        self,
        texts: list[str],
        folds: NDArray[np.int_],
        data: Splits,
        vocabulary: Vocabulary,
        seed: int,
    ) -> list[Examples]:
        """Label variations on each fold's texts, the unlabelled texts, and words by themselves."""
        how, encoder = settings.FEW_SHOT, self.builder.encoder
        times = min(
            how.variation_pieces / encoder.pieces_per_text(texts) / len(texts), how.variations
        )
        asked_times = min(1, llm_distillation(data).most_variations / len(texts)) if self.llm else 0
        sources = {
            f: [texts[i] for i in np.flatnonzero(folds == f)] for f in range(folds.max() + 1)
        }
        held_out = data.held_out()
        parts = []
        for fold, own in (sources | {NO_FOLD: data.descriptions_only()}).items():
            made = augmented(own, round(times * len(own)), seed)
            made = without(Rows(made, made), held_out).texts
            first = int(asked_times * len(own)) * (fold != NO_FOLD)
            if asked := made[:first]:
                parts.append(self._labelled(asked, fold, how.row_weight, ask=True))
            if rest := made[first:]:
                parts.append(self._labelled(rest, fold))
        if data.unlabelled:
            parts.append(self._labelled([*data.unlabelled], NO_FOLD, how.row_weight, ask=True))

        # The encoder has read each word already. They carry its knowledge of words that no row has.
        early = vocabulary.shareable[: vocabulary.seen + how.words]
        words = [w for w in dict.fromkeys([*early, *encoder.emoji]) if w in vocabulary.vectors]
        rows = (how.row_weight + 1) * len(texts)  # The rows, and the rows with typos.
        weight = how.word_share * (sum(part.weights.sum() for part in parts) + rows) / len(words)
        means = np.stack([vocabulary.vectors[word] for word in words])
        return [*parts, self._labelled(words, NO_FOLD, weight, means)]

    def _labelled(
        self,
        texts: list[str],
        fold: int,
        weight: float = 1,
        means: Matrix | None = None,
        ask: bool = False,
    ) -> Examples:
        task, plain = self.builder.task, list(map(self.builder.normalize, texts))
        means = self.builder.encoder.encode(plain).means if means is None else means
        logits = self.heads.logits(plain, means)
        if ask and self.llm:
            logits = (
                self.weights[0] * logits + self.weights[1] * task.logits(self.llm(texts))[:, None]
            )
        targets = task.probabilities(logits).astype(np.float32)
        return Examples(texts, np.full(len(texts), fold), np.full(len(texts), weight), targets)
