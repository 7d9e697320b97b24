"""Trained Keras models to a checked cascade with its threshold set."""

import hashlib
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import keras

from keras_skim.conversion.check import check_reader, check_skim
from keras_skim.conversion.reader_file import convert_reader
from keras_skim.conversion.skim_file import convert_skim
from keras_skim.data.splits import Splits, fingerprint
from keras_skim.errors import SkimError
from keras_skim.metrics.confidence import fit_weights, log_scores
from keras_skim.metrics.tradeoff import ESCALATE_NOTHING
from keras_skim.options import Options
from keras_skim.runtime import folder
from keras_skim.runtime.local import LocalCascade
from keras_skim.runtime.operating_point import at_default_point, at_promise, at_share
from keras_skim.training.given import Given
from keras_skim.training.recipes import Trained

_CHECKED_ROWS = 2_000


def export(
    trained: Trained, data: Splits, options: Options
) -> tuple[LocalCascade, dict[str, float]]:
    """Return the cascade, and the share of test rows on which each file gives Keras's label."""
    cascade = _convert(trained, data, options)
    texts = data.test.texts[:: 1 + (len(data.test) - 1) // _CHECKED_ROWS]
    agreement = {"skim": check_skim(trained.skim, cascade.skim, texts)}
    if isinstance(trained.reader, Given):
        cascade.reader = trained.reader
        agreement |= (
            {} if trained.reader.agreement is None else {"reader": trained.reader.agreement}
        )
    else:
        agreement["reader"] = check_reader(trained.reader, cascade.reader, texts)
    cascade = _weighted(cascade, data, combined=options.recipe != "paper")
    if options.escalate is not None:
        cascade = at_share(cascade, trained.threshold_rows.texts, options.escalate)
    elif options.max_loss is not None:
        cascade = at_promise(cascade, data.promise, options.max_loss)
    else:
        cascade = at_default_point(cascade, trained.threshold_rows)
    return cascade, agreement


def _convert(trained: Trained, data: Splits, options: Options) -> LocalCascade:
    model_id = _model_id(trained, data.labels)
    about = {"format_version": folder.SKIM_VERSION, "model_id": model_id, "labels": data.labels}
    skim = convert_skim(trained.skim, about)
    if options.max_size and len(skim) > options.max_size:
        raise SkimError(f"skim.tflite came to {len(skim):,} bytes. Raise --max-size.")
    settings = {
        **vars(options),
        **{role: _name(getattr(options, role)) for role in ("reader", "teacher")},
        "taught": list(trained.taught),
        "unlabelled": len(data.unlabelled),
        "vectors": Path(options.vectors or "").name,  # A path would tell of the user's machine.
        "gate": "decision"
        if isinstance(trained.skim.get_layer("gate"), keras.Model)
        else "threshold",
    }
    info = folder.ModelInfo(model_id, data.labels, ESCALATE_NOTHING, {}, {}, options.seed, settings)
    seen = {"train": [*data.sentences(), *data.unlabelled], "valid": data.valid.texts}
    extras = {
        folder.SKIM_KERAS: _keras_bytes(trained.skim),
        folder.SEEN: folder.json_bytes(
            {part: " ".join(sorted(set(map(fingerprint, texts)))) for part, texts in seen.items()}
        ),
    }
    if isinstance(trained.reader, Given):
        reader = trained.reader.content
        info = replace(info, reader="transformer" if reader else "function")
    else:
        reader = convert_reader(trained.reader)
        extras[folder.READER_KERAS] = _keras_bytes(trained.reader)
    return LocalCascade(folder.ModelFiles(info, skim, reader, extras))


def _name(model: object) -> str | None:
    if not isinstance(model, str):
        return None if model is None else "function"
    path = Path(model).expanduser()
    return path.resolve().name if path.is_dir() and model != "bilstm" else model


def _weighted(cascade: LocalCascade, data: Splits, combined: bool) -> LocalCascade:
    """Fit how much each model counts in an escalated answer."""
    scores = {"reader": cascade.reader(data.valid.texts)}
    if combined:
        scores["skim"] = cascade.skim(data.valid.texts).scores
    fitted, _ = fit_weights([*map(log_scores, scores.values())], data.valid.label_ids(data.labels))
    weights = {"skim": 0.0, **{name: round(w, 4) for name, w in zip(scores, fitted, strict=True)}}
    return cascade.changed(info=replace(cascade.info, weights=weights))


def _model_id(trained: Trained, labels: list[str]) -> str:
    digest = hashlib.sha256(json.dumps(labels).encode())
    for model in (trained.skim, trained.reader):
        for part in [model.content] if isinstance(model, Given) else model.get_weights():
            digest.update(part if isinstance(part, bytes) else part.tobytes())
    return digest.hexdigest()[:16]


def _keras_bytes(model: keras.Model) -> bytes:
    with tempfile.TemporaryDirectory() as aside:
        model.save(path := Path(aside, "model.keras"))
        return path.read_bytes()
