"""Whether to write synthetic texts, how many, and from which rows.

They only teach the skim model. They set no threshold, are in no figure and add no word.
"""

import math
from collections import defaultdict

import numpy as np

from keras_skim.backend import CORES
from keras_skim.data.rows import Rows
from keras_skim.data.sampling import fingerprint
from keras_skim.data.splits import Splits
from keras_skim.generation import local
from keras_skim.generation.chat import written_by_llm
from keras_skim.generation.prompts import TEXTS_A_PROMPT, prompts_for
from keras_skim.options import LLM_PREFIX, Options
from keras_skim.policy.answers import Scores
from keras_skim.pretrained.encoders import is_foreign
from keras_skim.terminal import note
from keras_skim.text.words import words_of
from keras_skim.training import settings
from keras_skim.training.distill.baseline import lead_over_baseline
from keras_skim.training.distill.teachers import TextsByFold
from keras_skim.training.prepare.plan import Plan

_NOT_ENGLISH = (
    "Generator: the built-in one writes only English, so it is not used. To keep more texts on the "
    "device, pass real texts with --unlabelled FILE, or let a chat model write some with "
    "--generator llm:MODEL."
)


def synthetic_texts(plan: Plan, reader: Scores, options: Options) -> TextsByFold:
    """Return new texts, by the fold of the rows that they were written from."""
    data, chat = plan.data, options.generator.removeprefix(LLM_PREFIX)
    by_llm = chat != options.generator
    # Rows that were made of the labels' descriptions show nothing of how people write.
    rows = data.train.ordinary(data.unknown) if data.origin != "made up" else Rows([], [])
    count = options.synthetic
    if count is None:
        count = _default_count(data, reader, by_llm) if by_llm or plan.encodes_rows else 0
    if not count:
        return {}
    if not by_llm:
        foreign = [*map(is_foreign, rows.texts or data.descriptions_only())]
        if np.mean(foreign) > 0.3:
            note(_NOT_ENGLISH)
            return {}
        rows = rows.take(row for row in range(len(rows)) if not foreign[row])

    prompts, folds = prompts_for(rows, data, math.ceil(count / TEXTS_A_PROMPT))
    if by_llm and plan.llm:
        written = written_by_llm(plan.llm, chat, prompts)
    else:
        try:
            written = local.SMOLLM(prompts, CORES)
        except local.UnavailableError as error:
            note(f"Generator: {error} Training goes on without synthetic texts.")
            return {}

    met, texts = set(map(fingerprint, data.train.texts)), defaultdict(list)
    for fold, own in zip(folds, written, strict=True):
        for text in filter(words_of, own):
            if (key := fingerprint(text)) not in met:
                met.add(key)
                texts[fold].append(text)
    note(f"Reader: labelling {sum(map(len, texts.values())):,} synthetic texts")
    return dict(texts)


def _default_count(data: Splits, reader: Scores, by_llm: bool) -> int:
    """Write fewer where there is much real text, or where a bag of words is near the reader."""
    how, made_up = settings.SYNTHETIC, data.origin == "made up"
    real = len(data.examples()) * (not made_up) + len(data.unlabelled) + len(data.excerpts)
    share = np.interp(real, [how.enough_real / 4, how.enough_real], [1, 0])
    if share and not made_up:
        share *= np.interp(lead_over_baseline(reader.probabilities, data), how.leads, [0, 1])
    tokens = np.mean([min(len(text) / 4 + 2, local.MOST_TOKENS) for text in data.train.texts])
    most = how.most_from_llm if by_llm else min(how.most_texts, how.most_tokens / tokens)
    return int(most * math.ceil(4 * share) / 4)  # In steps, so that a few more rows seldom move it.
