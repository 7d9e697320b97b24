"""The recipe for small data: every row trains, and out-of-fold answers stand in for new texts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keras_skim.data.rows import Rows
from keras_skim.data.splits import Splits, copies, folds_of
from keras_skim.metrics.confidence import combine, fit_weights
from keras_skim.metrics.outcomes import Outcomes
from keras_skim.models import add_gate
from keras_skim.options import Options
from keras_skim.readers.kernel import Matrix
from keras_skim.terminal import note
from keras_skim.training import settings
from keras_skim.training.augmentation import augmented, mistyped
from keras_skim.training.classifier import scale_logits
from keras_skim.training.encoder_reader import ReaderBuilder
from keras_skim.training.initialization import default_skim
from keras_skim.training.kernel_ridge import KernelHead, fit_with_folds
from keras_skim.training.recipes import Trained
from keras_skim.training.student import Student
from keras_skim.training.vocabulary import Vocabulary

_NO_FOLD = -1


class _Examples(NamedTuple):
    """Texts for the student, each made from the rows of one fold or of none.

    `targets` are `[texts, folds + 1, labels]`: the teacher's without each fold, and then with all.
    """

    texts: list[str]
    folds: NDArray[np.int_]
    weights: NDArray[np.float64]
    targets: Matrix


def few_shot_recipe(
    data: Splits, vocabulary: Vocabulary, builder: ReaderBuilder, options: Options
) -> Trained:
    """Fit a kernel head on the encoder, and distil it into the skim model.

    Both are fitted without each fold first. No student sees a text that was made from its fold.
    """
    # Copies of a text become one row, whose target is the mean of their labels.
    groups, truth = copies(data.train), data.train.label_ids(data.labels)
    rows = data.train.take(group[0] for group in groups)
    shares = [
        np.bincount(truth[group], minlength=len(data.labels)) / len(group) for group in groups
    ]
    folds = folds_of(rows, settings.FEW_SHOT.folds, options.seed)

    # A label's name is one more text of that label, for the reader of every fold.
    note(f"Reader: fitting a kernel head, and again without each of {folds.max() + 1} folds")
    names = Rows([label.replace("_", " ") for label in data.labels], data.labels)
    sample, _ = builder.sample(rows + names)
    sample.targets[: len(rows)] = shares
    heads = fit_with_folds(sample, np.append(folds, [_NO_FOLD] * len(names)))
    reader_logits = heads.logits(sample.texts, sample.means)[np.arange(len(rows)), folds]

    taught = options.teacher != "none"
    parts = _labelled(rows.texts, np.array(shares, np.float32), folds, options.seed)
    if taught:
        parts += _teacher_labelled(
            heads, rows.texts, folds, data, vocabulary, builder, options.seed
        )
    examples = _Examples(
        [text for part in parts for text in part.texts],
        *(np.concatenate(column) for column in list(zip(*parts, strict=True))[1:]),
    )

    note(f"Skim: learning from {len(examples.texts):,} texts, once for each fold and once for all")
    vocabulary.whiten()
    # Words that were chosen by their labels would carry each fold's labels into its student.
    unlabelled = Rows(vocabulary.without_names(rows.texts), [""] * len(rows))
    skim = default_skim(vocabulary, unlabelled, data.labels, settings.FEW_SHOT_SKIM, options).model
    texts = [*vocabulary.without_names(examples.texts), *rows.texts]
    student = Student(skim, texts, settings.FEW_SHOT, len(rows) + len(data.unlabelled))
    skim_logits = np.zeros_like(reader_logits)
    for fold in range(folds.max() + 1):
        weights = examples.weights * (examples.folds != fold)
        student.fit(examples.targets[:, fold], weights, options.seed, settings.FEW_SHOT.fold_steps)
        skim_logits[folds == fold] = student.logits(
            len(examples.texts) + np.flatnonzero(folds == fold)
        )
    student.fit(examples.targets[:, -1], examples.weights, options.seed)

    # Each row gets its text's answers, at the temperature that suits them.
    text_of = np.zeros(len(truth), int)
    text_of[np.concatenate(groups)] = np.repeat(range(len(groups)), [*map(len, groups)])
    (scale,), _ = fit_weights([skim_logits[text_of]], truth)
    scale_logits(skim, scale)
    scores = combine([skim_logits[text_of]], [scale])
    outcomes = Outcomes(truth, 1 - scores.max(1), scores, combine([reader_logits[text_of]], [1]))

    choice = f"a kernel head, since {len(rows):,} texts are too few to fit more"
    reader = builder.reader(heads._replace(dual=heads.dual[:, -1]), choice)
    gated = add_gate(student.shipped())
    return Trained(gated, reader, data.valid, ("skim",) * taught, outcomes)


def _labelled(
    texts: list[str], shares: Matrix, folds: NDArray[np.int_], seed: int
) -> list[_Examples]:
    """Return the rows themselves, and the rows with typos."""
    how, labels = settings.FEW_SHOT, shares.shape[1]
    smoothed = (1 - how.label_smoothing) * shares + how.label_smoothing / labels
    targets = np.repeat(smoothed[:, None], folds.max() + 2, 1)
    return [
        _Examples(texts, folds, np.full(len(texts), how.row_weight), targets),
        _Examples(mistyped(texts, seed), folds, np.ones(len(texts)), targets),
    ]


def _teacher_labelled(
    heads: KernelHead,
    texts: list[str],
    folds: NDArray[np.int_],
    data: Splits,
    vocabulary: Vocabulary,
    builder: ReaderBuilder,
    seed: int,
) -> list[_Examples]:
    """Return variations on each fold's texts, the unlabelled texts, and words by themselves."""
    how, encoder = settings.FEW_SHOT, builder.encoder

    def part(
        some: list[str], fold: int, weight: float = 1, means: Matrix | None = None
    ) -> _Examples:
        plain = list(map(builder.normalize, some))
        logits = heads.logits(plain, encoder.encode(plain).means if means is None else means)
        scores = combine([logits.reshape(-1, len(data.labels))], [1]).astype(np.float32)
        weights = np.full(len(some), weight)
        return _Examples(some, np.full(len(some), fold), weights, scores.reshape(logits.shape))

    times = min(how.variation_pieces / encoder.pieces_per_text(texts) / len(texts), how.variations)
    parts, held_out = [], set(data.held_out().texts)
    for fold in range(folds.max() + 1):
        own = [texts[row] for row in np.flatnonzero(folds == fold).tolist()]
        made = [t for t in augmented(own, round(times * len(own)), seed) if t not in held_out]
        parts += [part(made, fold)] if made else []
    parts += [part(list(data.unlabelled), _NO_FOLD, how.row_weight)] if data.unlabelled else []

    # The encoder has read each word already. They carry its knowledge of words that no row has.
    early = vocabulary.shareable[: vocabulary.seen + how.words]
    words = [w for w in dict.fromkeys([*early, *encoder.emoji]) if w in vocabulary.vectors]
    labelled = (how.row_weight + 1) * len(texts)  # The rows, and the rows with typos.
    weight = how.word_share * (sum(p.weights.sum() for p in parts) + labelled) / len(words)
    return [*parts, part(words, _NO_FOLD, weight, np.stack([vocabulary.vectors[w] for w in words]))]
