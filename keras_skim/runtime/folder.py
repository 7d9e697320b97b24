"""The model folder: reading and replacing it while other processes do too, or are killed.

A writer holds a lock, writes the new files aside, and renames their folder to `_INCOMING`. That one
step makes them the model. They are then moved into place, and until then loaders look there first.
An empty file in `_INCOMING` deletes the file of its name. Loaders take no lock, since a deployed
folder may be read-only: they start again if `model.json` was replaced while they read.
"""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from io import BufferedReader
from pathlib import Path

from keras_skim.atomic import atomic_write
from keras_skim.errors import SkimError
from keras_skim.runtime.manifest import (
    EVALUATION_REPORT,
    FORMAT,
    MANIFEST,
    READER,
    SKIM,
    SKIM_JSON,
    TRAINING_FILES,
    TRAINING_REPORT,
    ModelFiles,
    ModelInfo,
    damaged,
    parse_manifest,
    sha256,
)
from keras_skim.runtime.outdated import marked_reports

REPORTS = (*TRAINING_REPORT, *EVALUATION_REPORT)
_REPORT_MARKS = {
    ".html": b'<meta name="generator" content="keras_skim">',
    ".json": b'{\n  "model_id"',
}
_STAGED, _INCOMING, _LOCK = ".keras_skim-staged", ".keras_skim-incoming", ".keras_skim-lock"


def read_model(folder: Path, keep_reader: bool = True) -> ModelFiles:
    """Read what it takes to run a model, all from one save.

    Without `keep_reader`, the reader's file is checked and takes no memory.
    """
    while True:
        manifest = _read(folder, MANIFEST)
        if manifest is None:
            raise _no_model(folder)
        info, checksums = parse_manifest(manifest[0], folder)
        kept = [name for name in checksums if keep_reader or name != READER]
        files = read_files(folder, kept)
        found = {name: sha256(files[name]) for name in kept if name in files}
        if not keep_reader and (digest := _read(folder, READER, _digest)):
            found[READER] = digest[0].hex()
        if _read(folder, MANIFEST) == manifest:
            break
    for name, checksum in checksums.items():
        if name not in found:
            raise damaged(folder, f"{name} is missing")
        if found[name] != checksum:
            raise damaged(folder, f"{name} is not the file that {MANIFEST} describes")
    return ModelFiles(info, files.pop(SKIM), files.pop(READER, b""), folder=folder.absolute())


def with_extras(model: ModelFiles, names: Iterable[str]) -> ModelFiles:
    """Add the named optional files from the model's folder, unless it now holds another model."""
    if model.folder is None:
        return model
    stored = read_files(model.folder, names)
    if saved_training_id(model.folder) != model.info.training_id:
        return model
    return replace(model, extras=stored | dict(model.extras))


def read_files(folder: Path, names: Iterable[str]) -> dict[str, bytes]:
    """Read those of the named files that the folder has."""
    return {name: found[0] for name in names if (found := _read(folder, name))}


def write_model(folder: Path, model: ModelFiles, replacing: ModelInfo | None = None) -> None:
    """Put a model in a folder. The user's own files stay, and another training run's are deleted.

    With `replacing`, nothing is written unless the folder still holds that very model.
    """
    check_writable(folder, model.extras)
    files = model.contents()
    with locked(folder):
        if replacing:
            if read_model(folder, keep_reader=False).info != replacing:
                raise SkimError(
                    f"The model in {folder} changed while this ran, and stays as it is now. "
                    "Run calibrate again."
                )
            files.pop(READER, None)  # It is unchanged, and may be large.
        ours = [name for name in (*REPORTS, SKIM_JSON) if not is_foreign(folder / name)]
        if (saved := saved_training_id(folder)) == model.info.training_id:
            files = marked_reports(read_files(folder, ours), model.info) | files
        elif saved:
            files = dict.fromkeys([READER, *TRAINING_FILES, *ours], b"") | files
        commit(folder, files)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for other writers, and finish the save of one that was killed."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _lock(folder):
            _move_in(folder)
            yield
    except OSError as error:
        raise SkimError(f"Cannot write to {folder}: {error.strerror or error}.") from error


def commit(folder: Path, files: Mapping[str, bytes]) -> None:
    """Replace files in a `locked` folder in one step. Empty content deletes a file."""
    staged = folder / _STAGED
    shutil.rmtree(staged, ignore_errors=True)
    try:
        staged.mkdir()
        for name, content in files.items():
            like = folder / (name if (folder / name).exists() else MANIFEST)
            with atomic_write(staged / name, like) as file:
                file.write(content)
        staged.rename(folder / _INCOMING)
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    _move_in(folder)


def check_writable(folder: Path, extras: Iterable[str] = TRAINING_REPORT) -> None:
    """Refuse a folder where a model cannot go, or where its files would replace the user's own."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise SkimError(f"Cannot write a model to {folder}: {existing} is not a writable folder.")
    clashes = [
        n for n in (*(n for n in extras if n in REPORTS), SKIM_JSON) if is_foreign(folder / n)
    ]
    present = [n for n in (MANIFEST, SKIM, READER, *TRAINING_FILES) if os.path.lexists(folder / n)]
    if saved_training_id(folder) is None:
        clashes += present
    if clashes:
        raise SkimError(
            f"{folder} holds {', '.join(clashes)}, which keras_skim does not recognise as its own. "
            "Nothing was replaced. Choose another folder, or move those files."
        )


def saved_training_id(folder: Path) -> str | None:
    """Return the `training_id` of the model in a folder, or None if it holds none of ours."""
    try:
        manifest = json.loads(read_files(folder, [MANIFEST])[MANIFEST])
        ours = manifest["format"] == FORMAT
        return str(manifest.get("training_id", manifest["model_id"])) if ours else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def is_foreign(path: Path) -> bool:
    """Tell whether the name of a report, or of `SKIM_JSON`, is taken by a file of the user's."""
    try:
        with path.open("rb") as file:
            return _REPORT_MARKS[path.suffix] not in file.read(300).replace(b"\r", b"")
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:
        return True


def _lock(folder: Path) -> AbstractContextManager[object]:
    """Lock the folder itself where the system can, which leaves no file in it."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError), ExitStack() as stack:
            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            return stack.pop_all()
    from filelock import FileLock

    return FileLock(folder / _LOCK)


def _digest(file: BufferedReader) -> bytes:
    return hashlib.file_digest(file, "sha256").digest()


def _read(
    folder: Path, name: str, read: Callable[[BufferedReader], bytes] = BufferedReader.read
) -> tuple[bytes, tuple[int, int]] | None:
    """Return a file's content, and a stamp that differs for each time that it is written."""
    for path in (folder / _INCOMING / name, folder / name):
        missing = (FileNotFoundError, NotADirectoryError, IsADirectoryError)
        with suppress(*missing), path.open("rb") as file:
            content, status = read(file), os.fstat(file.fileno())
            deleted = not status.st_size and path.parent.name == _INCOMING
            return None if deleted else (content, (status.st_ino, status.st_mtime_ns))
    return None


def _move_in(folder: Path) -> None:
    incoming = folder / _INCOMING
    if incoming.is_dir():
        for path in list(incoming.iterdir()):
            if path.stat().st_size:
                path.replace(folder / path.name)
            else:
                (folder / path.name).unlink(missing_ok=True)
                path.unlink()
        incoming.rmdir()


def _no_model(folder: Path) -> SkimError:
    if (folder / SKIM).is_file() or (folder.suffix == ".tflite" and folder.is_file()):
        return SkimError(
            f"{folder} is not a whole model folder: it has no {MANIFEST}. Pass the folder that "
            "train wrote. To answer from the skim model alone, pass predict the path of "
            f"{SKIM} itself."
        )
    return SkimError(
        f"{folder} is not a model folder: it has no {MANIFEST}. Pass the folder that train "
        "wrote, or make one with: keras-skim train DATA --out FOLDER"
    )
