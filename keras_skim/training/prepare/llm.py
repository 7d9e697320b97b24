"""An LLM in a training run: its prompt, what it will cost, and asking it before training starts."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from keras_skim.data.rows import Rows, names_of
from keras_skim.errors import SkimError
from keras_skim.network.llm import LLMClient
from keras_skim.options import LLM_PREFIX, Options
from keras_skim.readers import LLMReader
from keras_skim.readers.cached import CachedReader
from keras_skim.readers.chat_classifier import ChatClassifier
from keras_skim.readers.prompt import Prompt, stated_probabilities
from keras_skim.training import settings
from keras_skim.training.prepare.data import TrainingData

_EXAMPLES, _EXAMPLES_A_LABEL, _EXAMPLE_CHARS = 16, 3, 400
_ROLES = {"reader": "behind_reader", "teacher": "teacher"}


def llm_client(options: Options) -> LLMClient | None:
    """Return the client for all of a run's requests, which share one --llm-limit."""
    return LLMClient(options.llm_url, options.llm_limit, "training") if options.llm_url else None


def asked_llms(
    data: TrainingData, options: Options, client: LLMClient | None
) -> dict[str, CachedReader]:
    """Return the run's LLMs by role, with their answers to the texts that are known by now.

    `--reader llm:MODEL` has the role `behind_reader`, since a local reader answers first. It
    teaches too, where there are unlabelled texts and no other teacher.
    """
    if options.llm_share is not None and "reader" not in options.llms:
        raise SkimError("--llm-share is the share that --reader llm:MODEL gets. Give both.")
    names = options.llms
    if data.unlabelled and "reader" in names and options.teacher is None:
        names["teacher"] = names["reader"]
    if not (names and client):
        return {}
    descriptions = {label: data.descriptions.get(label, "") for label in data.labels}
    prompt = Prompt("", descriptions, _examples(data, options.seed), data.task.multilabel)
    llms = {name: _classifier(name, prompt, client) for name in set(names.values())}
    texts: dict[str, list[str]] = {name: [] for name in llms}
    for role, name in names.items():
        texts[name] += _texts_for(role, data)
    readers = {name: CachedReader(LLMReader(llm)) for name, llm in llms.items()}
    if options.model_labelled:
        labeller, rows = names.get("reader") or names["teacher"], data.train + data.held_out()
        flags, logged = rows.flags(data.answers)[:, : len(data.labels)], set(rows.texts)
        readers[labeller].remember(rows.texts, stated_probabilities(flags))
        texts[labeller] = [text for text in texts[labeller] if text not in logged]
    most = llm_distillation(data, options).most_variations if "teacher" in names else 0
    questions = [llms[name].question(text) for name in llms for text in texts[name]]
    client.announce(questions, later=int(min(len(data.train), most)))
    for name, reader in readers.items():
        reader(texts[name])
    return {_ROLES[role]: readers[name] for role, name in names.items()}


def llm_labels(
    texts: list[str],
    descriptions: Mapping[str, str],
    options: Options,
    count: int,
    client: LLMClient,
) -> Rows:
    """Have the LLM label texts with no example, and return the first `count` that it answered."""
    labels = sorted(descriptions)
    prompt = Prompt("", {label: descriptions[label] for label in labels}, [], False)
    name = options.llms.get("teacher") or options.llms["reader"]
    reader = CachedReader(LLMReader(_classifier(name, prompt, client)))
    rows = Rows(texts, [labels[best] for best in reader(texts).argmax(1)])
    return rows.take(n for n, text in enumerate(texts[:count]) if text not in reader.unanswered)


def llm_distillation(data: TrainingData, options: Options) -> settings.DistillationSettings:
    """Return what an LLM labels. It gets variations on the rows only if it has no other text."""
    other_texts = data.unlabelled or data.origin != "user" or options.model_labelled
    return (
        replace(settings.LLM_DISTILLATION, most_variations=0)
        if other_texts
        else settings.LLM_DISTILLATION
    )


def _classifier(name: str, prompt: Prompt, client: LLMClient) -> ChatClassifier:
    return ChatClassifier(replace(prompt, model=name.removeprefix(LLM_PREFIX)), client)


def _examples(data: TrainingData, seed: int) -> list[tuple[str, list[str]]]:
    """Draw a few short training rows, of as many labels as there is room for."""
    if data.origin != "user":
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


def _texts_for(role: str, data: TrainingData) -> list[str]:
    """A teacher labels the unlabelled texts, and a reader is measured. Both are calibrated."""
    own = [*data.unlabelled] if role == "teacher" else data.held_out().texts
    return [*own, *data.answered()[0].texts]
