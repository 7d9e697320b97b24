"""One file, in whichever format it has. Every verb reads files through `read_tables`."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, count
from pathlib import Path

from keras_skim.data.capture import is_capture, read_capture, refusal
from keras_skim.data.files import TextFile, lines_of, opened, suffix_of
from keras_skim.data.formats import fasttext, sst
from keras_skim.data.formats.delimited import delimited_tables
from keras_skim.data.formats.dialects import find_dialect, is_table
from keras_skim.data.formats.mail import is_mail, mail_texts
from keras_skim.data.formats.parquet import parquet_tables
from keras_skim.data.formats.records import document_table, json_tables, looks_like_json
from keras_skim.data.formats.workbooks import read_workbook
from keras_skim.data.read_options import NONE, ReadOptions
from keras_skim.data.tables.table import Table
from keras_skim.errors import SkimError

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_NOT_READ = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"%PDF-": "a PDF file",
    b"ARROW1": "an Arrow file",
    b"SQLite format 3\0": "an SQLite database",
    b"BZh91AY": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"<?xml ": "XML",
    b"version https://git-lfs": "a Git LFS pointer to the data",
}
_BOT_YAML = re.compile(r"(#.*\n|---\n|version:.*\n|\n){0,50}(nlu:|type: (intent|entity)) *\n")
_SUGGESTIONS = re.compile(rb"(?i)(\xef\xbb\xbf)?\W?text\W+label\W+predicted_label\W+group\b")
_COUNTED = re.compile(r"(.*: )([\d,]+)\.")
_MAX_NOTES = 10


def read_tables(path: Path, options: ReadOptions, labelled: bool = False) -> Iterator[Table]:
    """Yield a file's rows in one table or more. Its start decides how all of it is read.

    Args:
        path: The file, which may be gzipped or a pipe.
        options: What the user said about it.
        labelled: Whether it must have labels, so that a `.txt` file cannot be a text a line.
    """
    with opened(path) as file:
        start = file.rewound().read(64)
        if own := _SUGGESTIONS.match(start):  # The options describe the user's other files.
            options = ReadOptions(encoding=None if own[1] else options.encoding)
        for mark, kind in _NOT_READ.items():
            if start.startswith(mark):
                raise _not_read(path, kind)
        if start.startswith(b"PK\x03\x04"):
            yield read_workbook(file, options)
        elif start.startswith((b"PAR1\x15", b"PAR1\x16")):
            yield from parquet_tables(file)
        elif options.separator is None and is_mail(file):
            yield Table(file.name, "mail", ["text"], [[x] for x in mail_texts(file)], 1)
        elif is_capture(file):
            if labelled:
                raise refusal(path)
            texts, note = read_capture(file)
            yield Table(
                file.name, "", ["text"], [[x] for x in texts], 1, notes=(note,), captured=True
            )
        else:
            for table in _text_tables(TextFile(file, options.encoding), path, options, labelled):
                yield replace(table, done=file.done())


def read_labelled(path: Path, options: ReadOptions) -> Table:
    """Read a whole file of labelled texts as one table, without its blank rows."""
    rows: list[list[str]] = []
    unread: Counter[str] = Counter()
    notes: list[str] = []
    numbers: list[int] = []
    for table in read_tables(path, options, labelled=True):
        numbers += compress(table.numbers or count(len(rows) + 1), table.rows)
        rows += filter(None, table.rows)
        unread.update(table.unread)
        notes += table.notes
    return replace(table, rows=rows, numbers=numbers, unread=unread, notes=_merged(notes))


def _text_tables(
    text: TextFile, path: Path, options: ReadOptions, labelled: bool
) -> Iterator[Table]:
    name, start, suffix, separator = text.name, text.start, suffix_of(path), options.separator
    if suffix in (".yml", ".yaml") or _BOT_YAML.match(start):
        from keras_skim.data.formats.yaml_files import read_yaml

        document = read_yaml(content := text.whole(), name)
        return iter([document_table(document, name, len(content), f"YAML, {text.form}", options)])
    if start.lstrip().startswith("## intent:"):
        raise SkimError(f"{name} is Rasa's old Markdown. Convert it with `rasa data convert nlu`.")
    if suffix in _JSON_SUFFIXES or (separator is None and looks_like_json(start)):
        return json_tables(text, options)
    if separator is None and sst.looks_like_trees(start):
        trees = "".join(text)
        rows = [] if labelled else [[sentence] for sentence in sst.sentences(trees, name)]
        return iter([Table(name, "sentiment trees", ["text"], rows, 1, trees=trees)])
    if separator is None and fasttext.looks_like_fasttext(start):
        separator = fasttext.table_separator(start)
        if separator is None:
            return fasttext.fasttext_tables(text, name, text.form)
    dialect = find_dialect(start, name, separator)
    asked = labelled or separator or options.header or options.text_column or options.label_column
    if suffix == ".txt" and (
        (separator == NONE and not options.header) or not (asked or is_table(start, name, dialect))
    ):
        notes = (f"{name}: a text a line, {text.form}.",) if "guess" in text.form else ()
        lines = ([[line] for line in lines_of(part)] for part in text)
        return (Table(name, "", ["text"], rows, 1, notes=notes, blanks=True) for rows in lines)
    return delimited_tables(text, name, text.form, dialect, options)


def _merged(notes: list[str]) -> tuple[str, ...]:
    """Add up the notes of a file's parts that differ only in their closing count."""
    totals: dict[str, int | None] = {}
    for note in notes:
        if match := _COUNTED.fullmatch(note):
            totals[match[1]] = (totals.get(match[1]) or 0) + int(match[2].replace(",", ""))
        elif len(totals) < _MAX_NOTES:
            totals[note] = None
    return tuple(note if total is None else f"{note}{total:,}." for note, total in totals.items())


def _not_read(path: Path, kind: str) -> SkimError:
    return SkimError(f"{path.name} is {kind}, which is not read. Save the data as CSV or xlsx.")
