"""Folders with a sub-folder for each class, and one text a file."""

from collections import Counter
from pathlib import Path

from keras_skim.data.files import TextFile, opened, suffix_of
from keras_skim.data.formats.dialogflow import training_phrases
from keras_skim.data.formats.mail import is_mail, mail_texts
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.rows import Origin
from keras_skim.errors import SkimError
from keras_skim.terminal import some

TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".jsonl",
    ".ndjson",
    ".xlsx",
    ".parquet",
    ".json",
    ".yml",
    ".yaml",
)
_UNLABELLED = ("unsup", "unsupervised", "unlabeled", "unlabelled")
_CLUTTER = ("__MACOSX", "Thumbs.db", "desktop.ini")


def entries_of(folder: Path) -> list[Path]:
    """List a folder in order, without hidden files and what operating systems leave there."""
    try:
        names = sorted(path.name for path in folder.iterdir())
    except OSError as error:
        raise SkimError(f"Could not read {folder} ({error.strerror}). Check the path.") from error
    return [folder / n for n in names if not n.startswith((".", "~$")) and n not in _CLUTTER]


def class_texts(
    folder: Path, options: ReadOptions
) -> tuple[list[tuple[str, str, Origin]], int, list[str]]:
    """Return each file's text with its sub-folder's name, a count of unread files, and notes."""
    if phrases := training_phrases(folder):
        return phrases, 0, [f"{folder.name}: a Dialogflow agent. Its training phrases are read."]
    entries = entries_of(folder)
    classes = [e for e in entries if e.is_dir() and e.name.lower() not in _UNLABELLED]
    files = {path: _files_under(path) for path in classes}
    if not classes or any(
        suffix_of(path) in TABLE_SUFFIXES for paths in files.values() for path in paths
    ):
        held = some([entry.name for entry in entries]) or "nothing"
        raise SkimError(
            f"{folder} has neither a train file nor a sub-folder of text files for each class "
            f"(it holds {held}). Pass the files themselves, or name them train, valid and test."
        )
    records, unread = [], []
    encodings: Counter[str] = Counter()
    for label, paths in files.items():
        for path in paths:
            try:
                with opened(path) as file:
                    text = None if is_mail(file) else TextFile(file, options.encoding)
                    texts = [text.whole()] if text else mail_texts(file)
            except SkimError:
                unread.append(path.relative_to(folder))
            else:
                records += [
                    (x, label.name, Origin(str(path.relative_to(folder)), 0)) for x in texts
                ]
                encodings[text.form if text else "mail, read as subject and body"] += 1
    used = ", ".join(f"{count:,} in {encoding}" for encoding, count in encodings.most_common())
    notes = [f"{folder.name}: a folder for each class, one text a file ({used})."]
    if unread:
        advice = "If they are texts, pass --encoding"
        notes.append(f"{folder.name}: not readable as text: {some(unread)}. {advice}.")
    if others := [entry.name for entry in entries if not files.get(entry)]:
        notes.append(f"Not read in {folder.name}: {some(others)}.")
    return records, len(unread), notes


def _files_under(folder: Path) -> list[Path]:
    files = []
    for entry in entries_of(folder):
        files += _files_under(entry) if entry.is_dir() and not entry.is_symlink() else [entry]
    return files
