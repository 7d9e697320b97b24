"""Where `train` saves. The folder is checked before training, and another is used if it fails."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from keras_skim.errors import SkimError
from keras_skim.runtime.cascade import Cascade
from keras_skim.runtime.folder import check_writable

_SMALLEST_MODEL = 1_000_000  # Bytes. Whether a larger one fits is known only once it is trained.


@contextmanager
def reserved(out: Path | None, source: str) -> Iterator[Path]:
    """Yield `out`, or else a new folder under `runs/` that no other run can take."""
    folder = out or _new_folder(source)
    try:
        check_writable(folder)
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if (free := shutil.disk_usage(nearest).free) < _SMALLEST_MODEL:
            raise SkimError(
                f"The disk of {folder} is full, with {free:,} bytes free. Make room, or choose "
                "another --out."
            )
        yield folder
    finally:
        if out is None:
            with suppress(OSError):  # It is empty only if the run failed.
                folder.rmdir()


def save_or_rescue(cascade: Cascade, folder: Path) -> None:
    """Save a trained model. If that fails, save it somewhere else, and say where in the error."""
    try:
        cascade.save(folder)
    except SkimError as error:
        for parent in (Path(tempfile.gettempdir()), Path.cwd(), Path.home()):
            with suppress(OSError, SkimError):
                rescue = Path(tempfile.mkdtemp(prefix="keras_skim-model-", dir=parent))
                try:
                    cascade.save(rescue)
                except SkimError:
                    rescue.rmdir()
                    raise
                break
        else:
            raise
        raise SkimError(f"{error} The trained model is in {rescue}: move it from there.") from error


def _new_folder(source: str) -> Path:
    name = re.sub(r"\W+", "-", Path(source).name.partition(".")[0]).strip("-")[:60] or "model"
    check_writable(Path("runs"))
    Path("runs").mkdir(exist_ok=True)
    for number in count(1):
        folder = Path("runs", name if number == 1 else f"{name}-{number}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder
