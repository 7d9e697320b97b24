"""Model folders that need no training, and new rows for them."""

import shutil
from pathlib import Path

from conftest import save_csv, toy_rows

RELEASES = Path(__file__).parent / "releases"


def unpacked(release, folder):
    """Return a folder with the small model that a release trained on the toy rows."""
    shutil.unpack_archive(RELEASES / f"{release}.zip", folder)
    return folder


def new_rows(count=400):
    """Return toy texts that no model was trained on, and their labels."""
    texts, labels = toy_rows(1500 + count)
    return texts[1500:], labels[1500:]


def new_table(folder, count=400):
    return save_csv(folder / "new.csv", *new_rows(count))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}
