"""An LLM in a training run: its prompt, what it will cost, and asking it before training starts."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from keras_skim.data.rows import Rows, names_of
from keras_skim.data.splits import Splits
from keras_skim.errors import SkimError
from keras_skim.network.endpoint import Endpoint
from keras_skim.options import LLM_PREFIX, Options
from keras_skim.readers import LLMReader
from keras_skim.readers.cached import CachedReader
from keras_skim.readers.prompt import Prompt
from keras_skim.terminal import note
from keras_skim.training import settings

_EXAMPLES, _EXAMPLES_A_LABEL, _EXAMPLE_CHARS = 16, 3, 400
_PATIENCE_SECONDS = 180  # Training can wait out a rate limit.
_BYTES_A_TOKEN, _FRAMING_TOKENS, _REPLY_TOKENS = 3.5, 5, 12


def asked_llms(data: Splits, options: Options) -> dict[str, CachedReader]:
    """Return the run's LLMs by role, with their answers to the texts that are known by now.

    A reader teaches too, where there are unlabelled texts and no other teacher.
    """
    names = options.llms
    if data.unlabelled and "reader" in names and options.teacher is None:
        names["teacher"] = names["reader"]
    if not names:
        return {}
    descriptions = {label: data.descriptions.get(label, "") for label in data.labels}
    prompt = Prompt("", descriptions, _examples(data, options.seed), data.train.multilabel)
    readers = {name: _reader(name, prompt, options) for name in set(names.values())}
    texts: dict[str, list[str]] = {name: [] for name in readers}
    for role, name in names.items():
        texts[name] += _texts_for(role, data)
    later = min(len(data.train), llm_distillation(data).most_variations) * ("teacher" in names)
    _announce({readers[name]: own for name, own in texts.items()}, int(later), options)
    for name, reader in readers.items():
        reader(texts[name])
    return {role: readers[name] for role, name in names.items()}


def llm_labels(
    texts: list[str], descriptions: Mapping[str, str], options: Options, count: int
) -> Rows:
    """Have the LLM label texts with no example, and return the first `count` that it answered."""
    labels = sorted(descriptions)
    prompt = Prompt("", {label: descriptions[label] for label in labels}, [], False)
    reader = _reader(options.llms.get("teacher") or options.llms["reader"], prompt, options)
    _announce({reader: texts}, 0, options)
    rows = Rows(texts, [labels[best] for best in reader(texts).argmax(1)])
    reader.close()
    return rows.take(n for n, text in enumerate(texts[:count]) if text not in reader.unanswered)


def llm_distillation(data: Splits) -> settings.DistillationSettings:
    """Return what an LLM labels. It gets variations on the rows only if it has no other text."""
    other_texts = data.unlabelled or data.model_labelled
    return (
        replace(settings.LLM_DISTILLATION, most_variations=0)
        if other_texts
        else settings.LLM_DISTILLATION
    )


def _reader(name: str, prompt: Prompt, options: Options) -> CachedReader:
    reader = LLMReader(replace(prompt, model=name.removeprefix(LLM_PREFIX)))
    reader.connect(endpoint := Endpoint.at(options.llm_url))
    reader.patience = _PATIENCE_SECONDS
    return CachedReader(reader, persistent=True, where=endpoint.url)


def _examples(data: Splits, seed: int) -> list[tuple[str, list[str]]]:
    """Draw a few short training rows, of as many labels as there is room for."""
    if data.model_labelled:
        return []
    rows = data.train
    turns: list[tuple[int, int, int]] = []
    taken = dict.fromkeys(strata := rows.strata(), 0)
    for row in np.random.default_rng(seed).permutation(len(rows)).tolist():
        if len(rows.texts[row]) <= _EXAMPLE_CHARS and taken[strata[row]] < _EXAMPLES_A_LABEL:
            turns.append((taken[strata[row]], len(turns), row))
            taken[strata[row]] += 1
    chosen = rows.take(row for _, _, row in sorted(turns)[:_EXAMPLES])
    return [(text, [*names_of(x)]) for text, x in zip(chosen.texts, chosen.labels, strict=True)]


def _texts_for(role: str, data: Splits) -> list[str]:
    """A teacher labels the unlabelled texts, and a reader is measured. Both are calibrated."""
    own = [*data.unlabelled] if role == "teacher" else data.held_out().texts
    return [*own, *data.valid.texts, *(data.train.texts if data.folded else ())]


def _announce(texts: Mapping[CachedReader, list[str]], later: int, options: Options) -> None:
    """Say what the run will send, and stop if that is over the limit."""
    requests, tokens, cached = later, 0.0, 0
    for reader, own in texts.items():
        new = reader.unasked(own)
        if isinstance(llm := reader.uncached, LLMReader):
            sizes = [_tokens(llm.prompt, text) for text in own[:: 1 + len(own) // 200]]
            tokens += float(np.mean(sizes)) * (len(new) + later / len(texts))
        requests, cached = requests + len(new), cached + len(set(own)) - len(new)
    cost = (
        f"{'up to ' * bool(later)}{requests:,} requests and about {round(tokens, -2):,.0f} tokens"
    )
    if requests > options.llm_limit:
        raise SkimError(
            f"The LLM would take {cost}, and the limit is {options.llm_limit:,} requests. Nothing "
            f"was sent. To go ahead, pass --llm-limit {requests}."
        )
    note(
        f"LLM: {cost}" + (f", beside {cached:,} cached answers" if cached else "") + ". Those "
        "texts, the labels, their descriptions and a few training rows go to --llm-url."
    )


def _tokens(prompt: Prompt, text: str) -> float:
    sizes = (len(message["content"].encode()) for message in prompt.messages(text))
    return _REPLY_TOKENS + sum(size / _BYTES_A_TOKEN + _FRAMING_TOKENS for size in sizes)
