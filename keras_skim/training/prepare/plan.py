"""What is checked and fetched before TensorFlow, which takes seconds to start, is needed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from keras_skim.data.rows import DataSet, Rows, Unlabelled
from keras_skim.data.sources import tell_skipped
from keras_skim.data.splits import Splits, split
from keras_skim.errors import SkimError
from keras_skim.network.llm import LLMClient
from keras_skim.options import BUILT_IN_READERS, Options, TextFunction, spelled_targets
from keras_skim.pretrained.checkpoint import Checkpoint, open_checkpoint
from keras_skim.pretrained.encoders import SentenceEncoder, choose_encoder
from keras_skim.readers.cached import CachedReader
from keras_skim.terminal import note
from keras_skim.text.labels import label_key
from keras_skim.training.prepare.llm import asked_llms, llm_client
from keras_skim.training.prepare.model_labels import model_labelled
from keras_skim.training.prepare.unlabelled import with_unlabelled

# The user's own `reader` and `teacher`, where the options name any.
External = Mapping[str, Checkpoint | TextFunction | CachedReader]


def with_parts(data: DataSet, valid: DataSet | None, test: DataSet | None) -> DataSet:
    """Say how each source was read, and put `valid` and `test` in place of the data's own."""
    for source in filter(None, (data, valid, test)):
        tell_skipped(source)
    if valid:
        data = replace(data, valid=valid.valid or valid.train)
    if test:
        data = replace(data, test=test.test or test.train)
    return data


class Plan(NamedTuple):
    """What a run starts from.

    Attributes:
        source: The user's training rows as they were read, or none.
        encoder: The sentence encoder, unless the options leave it no part.
        llm: The client for --llm-url, which holds the limit of the whole run.
    """

    data: Splits
    source: Rows
    external: External
    encoder: SentenceEncoder | None
    llm: LLMClient | None


def prepare(
    data: DataSet, options: Options, unlabelled: Unlabelled | None, descriptions: Mapping[str, str]
) -> Plan:
    """Split the rows, fetch the models that the options name, and tell the user.

    With no training rows, a teacher labels some from the `descriptions`.
    """
    if unlabelled is not None and (options.recipe == "paper" or options.teacher == "none"):
        raise SkimError("Unlabelled texts need the default recipe, and no --teacher none.")
    llm = llm_client(options)
    source, sampled, true_test = data.train, True, True
    unknown = label_key(options.unknown or "")
    descriptions = {name: x for name, x in descriptions.items() if label_key(name) != unknown}
    if not source:
        if data.valid:
            raise SkimError(
                "--valid goes with labelled rows. Give those rows as DATA, or as --test."
            )
        made, rest, sampled = model_labelled(
            descriptions, unlabelled or Unlabelled([]), options, llm
        )
        true_test = bool(data.test)
        data, unlabelled = replace(made, test=data.test), rest if rest.texts else None
    # A decision head must learn from rows that the finished skim model never saw.
    folds = options.wants_encoder and options.gate != "decision"
    splits = split(data, options.seed, _promise_rows(options), folds, options.unknown, descriptions)
    splits = replace(splits, model_labelled=not source, true_test=true_test, sampled=sampled)
    _check_targets(splits, options)
    if unlabelled is not None:
        splits = with_unlabelled(splits, unlabelled.texts, options.seed, unlabelled.captured)
    external = _open_external(options, splits)
    if not (data.valid and data.test):
        splits = replace(splits, notes=splits.notes + _cautions(external))
    parts = {"to train": splits.train, "to validate": splits.valid, "to test": splits.test}
    parts["for the promise"] = splits.promise
    counts = ", ".join(f"{len(rows):,} {role}" for role, rows in parts.items() if rows)
    kind = ", several a text" if splits.train.multilabel else ""
    whose = "Rows" if source else "Model-labelled rows"
    note(f"{len(splits.answers):,} labels{kind}. {whose}: {counts}.")
    for line in splits.notes:
        note(line)
    encoder = _fetch_encoder(splits) if options.wants_encoder else None
    return Plan(splits, source, {**external, **asked_llms(splits, options, llm)}, encoder, llm)


def _fetch_encoder(data: Splits) -> SentenceEncoder:
    encoder, foreign = choose_encoder([*data.train.texts, *data.valid.texts])
    note(f"Encoder: {encoder.language}, since about {foreign:.0%} of the texts are not English")
    encoder.folder()
    return encoder


def _check_targets(data: Splits, options: Options) -> None:
    if targets := spelled_targets(options.targets, data.answers, bool(data.unknown)):
        from keras_skim.policy.targets import check_rows

        role = "validation" if data.valid else "training"
        check_rows(targets, (data.valid or data.train).counts(), role)


def _promise_rows(options: Options) -> int:
    if options.max_loss is None:
        return 0
    from keras_skim.policy.promise import rows_needed

    return rows_needed(options.max_loss)


def _open_external(options: Options, data: Splits) -> External:
    """Fetch each named model once. A Hugging Face reader teaches, unless another teacher does."""
    named = {"reader": options.reader} if options.reader not in BUILT_IN_READERS else {}
    if options.teacher is None and isinstance(named.get("reader"), str):
        named["teacher"] = options.reader
    elif options.teacher is not None and options.teacher != "none":
        named["teacher"] = options.teacher
    named = {role: model for role, model in named.items() if model not in options.llms.values()}
    opened = {
        name: open_checkpoint(name, data.labels, data.train.multilabel)
        for name in {model for model in named.values() if isinstance(model, str)}
    }
    return {role: opened[m] if isinstance(m, str) else m for role, m in named.items()}


def _cautions(external: External) -> tuple[str, ...]:
    ready = {m.name for m in external.values() if isinstance(m, Checkpoint) and m.columns}
    return tuple(
        f"{name} was trained elsewhere. If that was on the rows held out of DATA, these figures "
        "overrate it: give --valid and --test rows that it never saw."
        for name in sorted(ready)
    )
