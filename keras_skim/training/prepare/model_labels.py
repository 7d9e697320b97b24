"""Rows for a run that has none: a teacher labels texts, from the labels' descriptions."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from keras_skim.data.rows import DataSet, Rows, Unlabelled, described_rows
from keras_skim.data.sampling import fingerprint
from keras_skim.errors import SkimError
from keras_skim.network.llm import LLMClient
from keras_skim.options import Options
from keras_skim.pretrained.encoders import SentenceEncoder, choose_encoder
from keras_skim.terminal import note
from keras_skim.training.prepare.llm import llm_labels

_MOST_TEXTS = 20_000
_FEWEST, _FEWEST_A_LABEL, _MADE_UP_A_LABEL, _FILLER_WORDS = 50, 3, 15, 400


class ModelLabelled(NamedTuple):
    """Model-labelled rows, and the texts that are left.

    Attributes:
        sampled: The rows are like the texts to come, so they can set a threshold.
    """

    data: DataSet
    rest: Unlabelled
    sampled: bool


def model_labelled(
    descriptions: Mapping[str, str], unlabelled: Unlabelled, options: Options, llm: LLMClient | None
) -> ModelLabelled:
    """Label the texts. Where they are too few, add some made of the descriptions."""
    labels = sorted(descriptions)
    _check(labels, options)
    rng = np.random.default_rng(options.seed)
    texts, captured = unlabelled
    distinct = list({fingerprint(text): text for text in texts if text.strip()}.values())
    texts = [distinct[i] for i in rng.permutation(len(distinct))[:_MOST_TEXTS].tolist()]
    if len(texts) < len(distinct):
        note(f"Unlabelled: a sample of {len(texts):,} of the {len(distinct):,} texts.")
    texts.sort(key=lambda text: text in captured)
    enough = max(_FEWEST, _FEWEST_A_LABEL * len(labels))
    ordinary = sum(text not in captured for text in texts)
    sampled, real = ordinary >= enough, len(texts) >= enough
    if not sampled and (options.escalate is not None or options.unknown):
        raise SkimError(
            f"--escalate and --unknown are set on texts like your users'. Pass at least {enough:,} "
            "as --unlabelled. Captured texts do not count, since they are only the hard ones."
        )
    described = described_rows(descriptions)
    source = choose_encoder([*texts, *described.texts])[0] if options.wants_encoder else None
    if not real:
        texts += _made_up(described, source, max(_MADE_UP_A_LABEL * len(labels), 200), rng)

    count = ordinary if sampled else len(texts)
    if llm and options.llms:
        rows = llm_labels(texts, descriptions, options, count, llm)
    elif source:
        from keras_skim.training.prepare.zero_shot import nearest_labels

        note(f"Teacher: the encoder labels {len(texts):,} texts by the nearest label")
        answers = nearest_labels(source, described, labels, texts, real)
        rows = Rows(texts[:count], answers[:count])
    return ModelLabelled(DataSet(rows), Unlabelled(texts[count:], captured), sampled)


def _check(labels: list[str], options: Options) -> None:
    if len(labels) < 2:
        raise SkimError("A classifier needs two labels or more. Add some to --labels.")
    if options.max_loss is not None or options.targets:
        raise SkimError("--max-loss, --recall and --precision are measured on labelled rows.")
    teachers = options.teacher is None or "teacher" in options.llms
    if options.recipe == "paper" or not (teachers and (options.wants_encoder or options.llms)):
        raise SkimError(
            "With no labelled rows, the encoder or an LLM is the teacher. Drop --recipe, "
            "--vectors, --pooling, --reader and --teacher, or pass --teacher llm:MODEL."
        )


def _made_up(
    described: Rows, source: SentenceEncoder | None, count: int, rng: np.random.Generator
) -> list[str]:
    """Put most of a name or a description among a few common words."""
    common = [word for word in source.words if len(word) > 1][:_FILLER_WORDS] if source else []
    filler = [*common, *" ".join(described.texts).split()]
    texts = []
    for number in range(count):
        words = described.texts[number % len(described)].split()
        kept = [word for word in words if rng.random() < 0.8] or words
        before, after = (rng.integers(len(filler), size=rng.integers(4)) for _ in range(2))
        texts.append(" ".join([*(filler[i] for i in before), *kept, *(filler[i] for i in after)]))
    return list(dict.fromkeys(texts))
