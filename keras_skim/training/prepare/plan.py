"""What is checked and fetched before TensorFlow, which takes seconds to start, is needed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from keras_skim.data.rows import DataSet, Rows, Unlabelled
from keras_skim.data.sources import tell_skipped
from keras_skim.data.splits import by_folds, by_holdout, split
from keras_skim.errors import SkimError
from keras_skim.evaluation.scoring import with_llm_answers
from keras_skim.network.llm import LLMClient
from keras_skim.options import BUILT_IN_READERS, Options, TextFunction
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.promise import rows_needed
from keras_skim.policy.targets import check_rows, spelled_targets
from keras_skim.pretrained.checkpoint import Checkpoint, open_checkpoint
from keras_skim.pretrained.encoders import ENGLISH, SentenceEncoder, choose_encoder
from keras_skim.readers.cached import CachedReader
from keras_skim.terminal import note
from keras_skim.text.labels import label_key
from keras_skim.training import settings
from keras_skim.training.prepare.data import TrainingData
from keras_skim.training.prepare.llm import asked_llms, llm_client
from keras_skim.training.prepare.model_labels import model_labelled
from keras_skim.training.prepare.must_pass import with_must_pass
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
        given_test: Whether the test rows are the user's own, and not held out of the others.
        encoder: The sentence encoder, unless the options leave it no part.
        encodes_rows: Whether it reads the rows. If they are too many, it reads only single words.
        llm: The client for --llm-url, which holds the limit of the whole run.
    """

    data: TrainingData
    source: Rows
    given_test: bool
    external: External
    encoder: SentenceEncoder | None
    encodes_rows: bool
    llm: LLMClient | None

    def with_llm_answers(self, outcomes: Outcomes) -> Outcomes:
        """Add the answers of the LLM behind the reader, if there is one, to some held-out rows."""
        llm = self.external.get("behind_reader")
        return with_llm_answers(outcomes, llm) if isinstance(llm, CachedReader) else outcomes


def prepare(
    data: DataSet,
    options: Options,
    unlabelled: Unlabelled | None,
    descriptions: Mapping[str, str],
    must_pass: Rows | None = None,
) -> Plan:
    """Split the rows, fetch the models that the options name, and tell the user.

    With no training rows, a teacher labels some from the `descriptions`.
    """
    if unlabelled is not None and (options.recipe == "paper" or options.teacher == "none"):
        raise SkimError("Unlabelled texts need the default recipe, and no --teacher none.")
    llm, source, sampled = llm_client(options), data.train, True
    unknown = label_key(options.unknown or "")
    descriptions = {name: x for name, x in descriptions.items() if label_key(name) != unknown}
    if not source:
        if data.valid:
            raise SkimError(
                "--valid goes with labelled rows. Give those rows as DATA, or as --test."
            )
        texts = unlabelled or Unlabelled([])
        made, rest, sampled = model_labelled(descriptions, texts, options, llm)
        data, unlabelled = replace(made, test=data.test), rest if rest.texts else None

    encodes_rows = options.wants_encoder and _can_encode(data.train.texts)
    # Only the encoder's head is cheap to fit for each fold. A decision head must learn from rows
    # that the finished skim model never saw, and a treebank's phrases repeat across sentences.
    folds = encodes_rows and options.gate != "decision" and not (data.valid or data.phrases)
    splitter = by_folds if folds else by_holdout
    promised = rows_needed(options.max_loss) if options.max_loss else 0
    splits = TrainingData.of(
        split(data, options.seed, promised, splitter, options.unknown, descriptions),
        descriptions,
        "user" if source else "model" if sampled else "made up",
    )
    _check_targets(splits, options)
    if must_pass:
        splits = with_must_pass(splits, must_pass)
    if unlabelled is not None:
        splits = with_unlabelled(splits, unlabelled.texts, options.seed, encodes_rows)
    external = _open_external(options, splits)
    if not (data.valid and data.test):
        splits = replace(splits, notes=splits.notes + _leakage_warnings(external))
    _announce(splits)
    encoder = _fetch_encoder(splits) if options.wants_encoder else None
    external = {**external, **asked_llms(splits, options, llm)}
    return Plan(splits, source, bool(data.test), external, encoder, encodes_rows, llm)


def _can_encode(texts: list[str]) -> bool:
    """Tell whether the encoder has time for enough of the rows. A piece is about four letters."""
    pieces = sum(min(len(text) / 4 + 4, ENGLISH.limit) for text in texts)
    return settings.LEAST_ENCODED_SHARE * pieces <= settings.MOST_PIECES


def _announce(data: TrainingData) -> None:
    parts = {"to train": data.train, "to validate": data.valid, "to test": data.test}
    parts["for --max-loss"] = data.promise
    counts = ", ".join(f"{len(rows):,} {role}" for role, rows in parts.items() if rows)
    kind = ", several a text" if data.task.multilabel else ""
    whose = "Rows" if data.origin == "user" else "Model-labelled rows"
    for line in (f"{len(data.answers):,} labels{kind}. {whose}: {counts}.", *data.notes):
        note(line)


def _fetch_encoder(data: TrainingData) -> SentenceEncoder:
    encoder, foreign = choose_encoder([*data.train.texts, *data.valid.texts])
    reason = "the texts are in English"
    if encoder is not ENGLISH:
        reason = f"{'most' if foreign > 0.5 else 'some'} of the texts are not in English"
    note(f"Encoder: {encoder.language}, since {reason}")
    encoder.folder()
    return encoder


def _check_targets(data: TrainingData, options: Options) -> None:
    targets = spelled_targets(options.targets, data.answers, bool(data.unknown))
    check_rows(targets, data.answered()[0].counts(), "validation" if data.valid else "training")


def _open_external(options: Options, data: TrainingData) -> External:
    """Fetch each named model once. A Hugging Face reader teaches, unless another teacher does."""
    named = {"reader": options.reader} if options.reader not in BUILT_IN_READERS else {}
    if options.teacher is None and isinstance(named.get("reader"), str):
        named["teacher"] = options.reader
    elif options.teacher is not None and options.teacher != "none":
        named["teacher"] = options.teacher
    named = {role: model for role, model in named.items() if model not in options.llms.values()}
    opened = {
        name: open_checkpoint(name, data.labels, data.task.multilabel)
        for name in {model for model in named.values() if isinstance(model, str)}
    }
    return {role: opened[m] if isinstance(m, str) else m for role, m in named.items()}


def _leakage_warnings(external: External) -> tuple[str, ...]:
    ready = {m.name for m in external.values() if isinstance(m, Checkpoint) and m.columns}
    return tuple(
        f"{name} was trained elsewhere. If that was on the rows held out of DATA, these figures "
        "overrate it: give --valid and --test rows that it never saw."
        for name in sorted(ready)
    )
