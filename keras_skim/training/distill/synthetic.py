"""Whether to write synthetic texts, how many, and from which rows.

They only teach the skim model. They set no threshold, are in no figure and add no word.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from keras_skim.cores import CORES
from keras_skim.data.rows import Rows
from keras_skim.data.sampling import fingerprint
from keras_skim.generation import local
from keras_skim.generation.chat import written_by_llm
from keras_skim.generation.prompts import TEXTS_A_PROMPT, prompts_for
from keras_skim.options import LLM_PREFIX, Options
from keras_skim.policy.answers import Scores
from keras_skim.pretrained.encoders import is_foreign
from keras_skim.terminal import note
from keras_skim.text.words import words_of
from keras_skim.training import settings
from keras_skim.training.distill.augmentation import with_outside_words
from keras_skim.training.distill.baseline import lead_over_baseline
from keras_skim.training.distill.teachers import TextsByFold, by_fold
from keras_skim.training.prepare.data import TrainingData
from keras_skim.training.prepare.plan import Plan
from keras_skim.training.prepare.vocabulary import Vocabulary

_NOT_ENGLISH = (
    "Generator: the built-in one writes only English, so the synthetic texts are your rows with "
    "some words swapped. To keep more texts on the device, pass real texts with --unlabelled FILE, "
    "or let a chat model write some with --generator llm:MODEL."
)
_MOST_FOREIGN = 0.3  # With more of the rows in other languages, the English generator is not used.


def synthetic_texts(
    plan: Plan, reader: Scores, vocabulary: Vocabulary, options: Options
) -> TextsByFold:
    """Return new texts, by the fold of the rows that they were written from."""
    data, by_llm, count = plan.data, options.generator != "local", options.synthetic
    if count is None:
        count = _default_count(data, reader, by_llm) if by_llm or plan.encodes_rows else 0
    met, texts = set(map(fingerprint, data.train.texts)), defaultdict(list)
    for fold, written in _written(plan, vocabulary, options, count) if count else ():
        for text in filter(words_of, written):
            if (key := fingerprint(text)) not in met:
                met.add(key)
                texts[fold].append(text)
    usable = sum(map(len, texts.values()))
    if by_llm and usable < count / 2:
        note(
            f"Generator: it was asked for {count:,} texts, and wrote only {usable:,} new ones. "
            "A larger chat model may follow the instructions better."
        )
    if usable:
        note(f"Reader: labelling {usable:,} synthetic texts")
    return dict(texts)


def _written(
    plan: Plan, vocabulary: Vocabulary, options: Options, count: int
) -> Iterable[tuple[int, list[str]]]:
    """Run the generator that suits the rows, and return batches of texts with their folds."""
    data, asked = plan.data, math.ceil(count / TEXTS_A_PROMPT)
    # Rows that were made of the labels' descriptions show nothing of how people write.
    rows = data.train.ordinary(data.unknown) if data.origin != "made up" else Rows([], [])
    if options.generator != "local" and plan.llm:
        prompts, folds = prompts_for(rows, data, data.descriptions, asked)
        model = options.generator.removeprefix(LLM_PREFIX)
        return zip(folds, written_by_llm(plan.llm, model, prompts), strict=True)

    foreign = [*map(is_foreign, rows.texts or data.descriptions_only())]
    if np.mean(foreign) > _MOST_FOREIGN:
        note(_NOT_ENGLISH)
        words, share = vocabulary.public or vocabulary.shareable, count / len(data.train)
        sources = by_fold(data).items() if words else ()
        return [(f, with_outside_words(own, words, int(share * len(own)))) for f, own in sources]

    english = rows.take(n for n in range(len(rows)) if not foreign[n])
    prompts, folds = prompts_for(english, data, data.descriptions, asked)
    try:
        return zip(folds, local.SMOLLM(prompts, CORES), strict=True)
    except local.UnavailableError as error:
        note(f"Generator: {error} Training goes on without synthetic texts.")
        return ()


def _default_count(data: TrainingData, reader: Scores, by_llm: bool) -> int:
    """Write fewer where there is much real text, or where a bag of words is near the reader."""
    how, made_up = settings.SYNTHETIC, data.origin == "made up"
    real = len(data.examples()) * (not made_up) + len(data.unlabelled) + len(data.excerpts)
    share = np.interp(real, [how.enough_real / 4, how.enough_real], [1, 0])
    if share and not made_up:
        share *= np.interp(lead_over_baseline(reader.probabilities, data), how.leads, [0, 1])
    tokens = np.mean([min(len(text) / 4 + 2, local.MOST_TOKENS) for text in data.train.texts])
    most = how.most_from_llm if by_llm else min(how.most_texts, how.most_tokens / tokens)
    return int(most * math.ceil(4 * share) / 4)  # In steps, so that a few more rows seldom move it.
