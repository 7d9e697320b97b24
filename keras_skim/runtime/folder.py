"""The model folder: reading it whole, and replacing it so that no interruption can damage it.

New files are written aside, and become the model in one step, when their folder is renamed to
`_INCOMING`. They are then moved into place. Until that is done, readers look there first.
"""

import hashlib
import json
import os
import tempfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, get_args

from keras_skim.errors import SkimError

FORMAT, FORMAT_VERSION = "keras_skim", 2
SKIM_VERSION = 1  # The skim file's own, which devices check.
ReaderKind = Literal["bilstm", "transformer", "function"]
MANIFEST, SKIM, READER = "model.json", "skim.tflite", "reader.tflite"
# Running a model needs none of these.
SKIM_KERAS, READER_KERAS, SEEN = TRAINING_FILES = ("skim.keras", "reader.keras", "seen.json")
# These quote the user's texts, so they stay behind when a model is copied.
REPORT_PAGE, REPORT_JSON = REPORTS = ("report.html", "report.json")
_OPTIONAL = (*TRAINING_FILES, *REPORTS)
_INCOMING = ".keras_skim-incoming"


@dataclass(frozen=True)
class ModelInfo:
    """What `model.json` says.

    Attributes:
        model_id: Names the weights. Moving the threshold keeps it.
        labels: The names of the scores, in order.
        threshold: A text is escalated when its gate is above this.
        threshold_rule: How the threshold was set.
        weights: What the skim model's and the reader's log scores weigh in an escalated answer.
        settings: The training options.
        reader: What `reader.tflite` holds. A function is not saved, so it has no file.
    """

    model_id: str
    labels: list[str]
    threshold: float
    threshold_rule: dict[str, Any]
    weights: dict[str, float]
    seed: int
    settings: dict[str, Any]
    reader: ReaderKind = "bilstm"


@dataclass(frozen=True)
class ModelFiles:
    """A model in memory. `extras` are optional files, by name."""

    info: ModelInfo
    skim: bytes = field(repr=False)
    reader: bytes = field(repr=False)
    extras: Mapping[str, bytes] = field(default_factory=dict, repr=False)


def read_model(folder: Path) -> ModelFiles:
    """Read what it takes to run a model, and check that it is whole."""
    if not _path(folder, MANIFEST).is_file():
        if (folder / SKIM).is_file() or (folder.suffix == ".tflite" and folder.is_file()):
            raise SkimError(
                f"{folder} is not a whole model folder: it has no {MANIFEST}. Pass the folder that "
                "train wrote. A skim file by itself needs a server: predict --server URL"
            )
        raise SkimError(
            f"{folder} is not a model folder: it has no {MANIFEST}. Pass the folder that train "
            "wrote, or make one with: keras-skim train DATA --out FOLDER"
        )
    try:
        manifest = json.loads(_path(folder, MANIFEST).read_bytes())
        version = manifest["format_version"]
        if version <= FORMAT_VERSION:
            manifest |= {"reader": "bilstm"} if version == 1 else {}
            info = ModelInfo(**{name: manifest[name] for name in ModelInfo.__annotations__})
            get_args(ReaderKind).index(info.reader)
            checksums = {name: manifest["sha256"][name] for name in _needed(info)}
            weights = {name: float(info.weights[name]) for name in ("skim", "reader")}
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(folder, f"{MANIFEST} cannot be read") from error
    check_version(folder, version, FORMAT_VERSION)
    files = read_files(folder, _needed(info))
    for name, checksum in checksums.items():
        if name not in files:
            raise damaged(folder, f"{name} is missing")
        if _sha256(files[name]) != checksum:
            raise damaged(folder, f"{name} is not the file that {MANIFEST} describes")
    return ModelFiles(replace(info, weights=weights), files[SKIM], files.get(READER, b""))


def check_version(path: Path, version: int, newest: int) -> None:
    """Refuse a model from a later release."""
    if version > newest:
        raise SkimError(
            f"{path} has format version {version}, which is newer than this keras_skim reads "
            f"({newest}). Upgrade keras_skim."
        )


def read_files(folder: Path, names: tuple[str, ...]) -> dict[str, bytes]:
    """Read those of the named files that the folder has."""
    paths = {name: _path(folder, name) for name in names}
    return {name: path.read_bytes() for name, path in paths.items() if path.is_file()}


def damaged(folder: Path, cause: str) -> SkimError:
    """Return the error for a folder that is not as it was written."""
    return SkimError(
        f"The model in {folder} is damaged: {cause}. Copy it again, or train it again."
    )


def check_writable(folder: Path) -> None:
    """Refuse a folder where a model cannot go, or would replace someone else's files."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise SkimError(f"Cannot write a model to {folder}: {existing} is not a writable folder.")
    clashes = [n for n in (MANIFEST, SKIM, READER, *_OPTIONAL) if os.path.lexists(folder / n)]
    if clashes and saved_model_id(folder) is None:
        raise SkimError(
            f"{folder} holds {', '.join(clashes)}, but no model that keras_skim can recognise. "
            "Nothing was replaced. Choose another folder, or move those files."
        )


def write_model(folder: Path, model: ModelFiles) -> None:
    """Put a model in a folder. Other files stay, except what described another model there."""
    check_writable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    _move_in(folder)
    files = dict(zip(_needed(model.info), (model.skim, model.reader), strict=False))
    manifest = {
        "format": FORMAT,
        # The lowest that can describe the model, so that older servers open all that they can run.
        "format_version": 1 if model.info.reader == "bilstm" else FORMAT_VERSION,
        **asdict(model.info),
        "sha256": {name: _sha256(content) for name, content in files.items()},
    }
    files |= {**model.extras, MANIFEST: json_bytes(manifest)}
    stale = saved_model_id(folder) not in (None, model.info.model_id)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as aside:
        (staged := Path(aside, "files")).mkdir()
        for name, content in files.items():
            with (staged / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        staged.rename(folder / _INCOMING)
    for name in (READER, *_OPTIONAL) if stale else ():
        (folder / name).unlink(missing_ok=True)
    _move_in(folder)


def saved_model_id(folder: Path) -> str | None:
    """Return the id of the model in a folder, or None if it holds none of ours."""
    try:
        manifest = json.loads(_path(folder, MANIFEST).read_bytes())
        return str(manifest["model_id"]) if manifest["format"] == FORMAT else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def json_bytes(value: Any) -> bytes:
    """Write JSON as the folder's files hold it."""
    text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    return text.encode("utf-8", "backslashreplace")


def _needed(info: ModelInfo) -> tuple[str, ...]:
    return (SKIM,) if info.reader == "function" else (SKIM, READER)


def _path(folder: Path, name: str) -> Path:
    incoming = folder / _INCOMING / name
    return incoming if incoming.exists() else folder / name


def _move_in(folder: Path) -> None:
    incoming = folder / _INCOMING
    if incoming.is_dir():
        for path in list(incoming.iterdir()):
            path.replace(folder / path.name)
        incoming.rmdir()


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
