"""A recipe's models as a cascade that holds its folder's files."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from keras_skim.backend import keras
from keras_skim.conversion.skim_file import convert_skim, lengths
from keras_skim.errors import SkimError, checked_path
from keras_skim.network.wire import LLM_DEADLINE
from keras_skim.options import BUILT_IN_READERS, DEFAULT_POOLING, Options
from keras_skim.policy.calibration import Calibration
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.phrases import phrase_key
from keras_skim.policy.seen import Seen
from keras_skim.readers import KINDS
from keras_skim.runtime.cascade import Cascade
from keras_skim.runtime.manifest import (
    READER_KERAS,
    SEEN,
    SKIM_KERAS,
    ModelFiles,
    ModelInfo,
    model_id_of,
)
from keras_skim.runtime.skim_file import SkimFile
from keras_skim.training.prepare.data import TrainingData
from keras_skim.training.prepare.must_pass import check_must_pass
from keras_skim.training.prepare.plan import Plan
from keras_skim.training.trained import Trained

_LEAST_USUAL_LENGTH = 30  # Words and pairs. It leaves room for a greeting around a short command.
_MEASURED_TEXTS = 2_000


def export(
    trained: Trained,
    held: Outcomes,
    calibration: Calibration,
    plan: Plan,
    options: Options,
) -> Cascade:
    """Convert the skim model, and put it with the reader and what describes them.

    `held` are the held-out rows on which the `calibration` was made.
    """
    data, reader = plan.data, trained.reader.reader
    own = plan.source.ordinary(data.unknown).texts if data.unknown else []
    policy = replace(
        calibration.policy,
        usual_length=None if options.recipe == "paper" else _usual_length(trained, data),
        known_texts=frozenset(map(phrase_key, own)),
    )
    table = json.dumps([data.must_pass.texts, data.must_pass.labels, data.answers]).encode()
    weights = (array.tobytes() for array in trained.skim.get_weights())
    model_id = model_id_of([table, *weights, reader.content], policy)
    about: dict[str, Any] = {
        "format_version": policy.task.skim_version,
        "model_id": model_id,
        "labels": data.answers,
        "reject": policy.reject,
    }
    if reader.llm:
        about["deadline"] = LLM_DEADLINE
    if data.unknown:
        about["unknown"] = data.unknown
    if policy.multilabel:
        about["multilabel"] = True
    skim = convert_skim(
        trained.skim,
        trained.typicality.weights,
        policy,
        calibration.threshold,
        about,
        data.must_pass,
    )
    if data.must_pass:
        check_must_pass(SkimFile(skim), data.must_pass)
    if options.max_size and len(skim) > options.max_size:
        raise SkimError(f"skim.tflite came to {len(skim):,} bytes. Raise --max-size.")
    info = ModelInfo(
        model_id=model_id,
        training_id=model_id,
        labels=data.answers,
        threshold=calibration.threshold,
        threshold_rule=calibration.record,
        policy=policy,
        seed=options.seed,
        settings=_settings(trained, data, options)
        | {"gate": "decision" if policy.head else "threshold"},
        reader=reader.kind,
        format_version=KINDS[reader.kind].format_version,
    )
    seen = Seen().with_labelled(
        (data.train + data.held_out()).texts if data.origin == "user" else []
    )
    seen = seen.with_labelled(data.must_pass.texts).adding(
        train=[*data.sentences(), *data.unlabelled, *data.excerpts],
        valid=data.valid.texts,
    )
    if data.origin != "made up":
        seen = seen.with_held_out(held.under(calibration.policy))
    models = {SKIM_KERAS: trained.skim, READER_KERAS: trained.reader.keras_model}
    extras = {name: _keras_bytes(model) for name, model in models.items() if model is not None}
    files = ModelFiles(
        info, skim, reader.content, {**extras, SEEN: seen.after(calibration).content()}
    )
    return Cascade.from_files(files, reader)


def _usual_length(trained: Trained, data: TrainingData) -> float:
    """Return the length that 99 of 100 training texts do not exceed."""
    texts = data.train.texts
    sample = lengths(trained.skim, texts[:: 1 + len(texts) // _MEASURED_TEXTS])
    return float(max(np.quantile(sample, 0.99, method="higher"), _LEAST_USUAL_LENGTH))


def _settings(trained: Trained, data: TrainingData, options: Options) -> dict[str, Any]:
    """Record the options without paths and addresses, which would tell of the user's machine."""
    return {
        **{name: value for name, value in vars(options).items() if not name.startswith("llm_")},
        **{role: _name(getattr(options, role)) for role in ("reader", "teacher")},
        "pooling": options.pooling or DEFAULT_POOLING,
        "taught": ["skim"] * trained.distilled + ["reader"] * trained.reader.distilled,
        "synthetic": trained.synthetic,
        "model_labelled": options.model_labelled or data.origin != "user",
        "from_log": options.model_labelled,
        "unlabelled": len(data.unlabelled) + len(data.excerpts),
        "vectors": Path(options.vectors or "").name,
    }


def _name(model: object) -> str | None:
    if not isinstance(model, str):
        return None if model is None else "function"
    path = checked_path(model)
    return path.resolve().name if path.is_dir() and model not in BUILT_IN_READERS else model


def _keras_bytes(model: keras.Model) -> bytes:
    with tempfile.TemporaryDirectory() as aside:
        model.save(path := Path(aside, "model.keras"))
        return path.read_bytes()
