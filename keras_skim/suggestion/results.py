"""What `suggest` returns, and the table that it writes."""

from dataclasses import dataclass
from pathlib import Path

from keras_skim.data.tables.verdicts import SUGGESTION_HEADINGS
from keras_skim.data.tables.writing import (
    TABLE_SUFFIXES,
    check_replaceable,
    separator_for,
    table_text,
    writing_table,
)
from keras_skim.errors import SkimError, checked_path


@dataclass(frozen=True)
class Suggestion:
    """A text to label.

    Attributes:
        predicted_label: The model's answer today. Several labels are joined by `|`.
        group: The number of its group, if it is in one.
    """

    text: str
    predicted_label: str
    group: int | None


@dataclass(frozen=True)
class Group:
    """Similar texts that fit no label well.

    Attributes:
        number: Its rank, from 1.
        size: How many different texts it has.
        words: The words that set its texts apart from the others.
        examples: Three texts from its centre.
        predicted_label: The answer that its texts get most often today.
        predicted_count: How many of them get that answer.
        texts: All of them, the most typical first.
    """

    number: int
    size: int
    words: list[str]
    examples: list[str]
    predicted_label: str
    predicted_count: int
    texts: list[str]


@dataclass(frozen=True)
class Suggestions:
    """The texts to label next, the most useful first, and the groups that fit no label well.

    Attributes:
        considered: How many different, unlabelled texts they were chosen from.
        sampled: Whether those were a sample, because there were too many to read them all.
    """

    rows: list[Suggestion]
    groups: list[Group]
    considered: int
    sampled: bool

    @property
    def texts(self) -> list[str]:
        """The texts to label."""
        return [row.text for row in self.rows]

    def save(self, path: str | Path, *, overwrite: bool = False, separator: str = ",") -> None:
        """Write the table to fill in.

        Args:
            path: A `.csv` or `.tsv` file.
            overwrite: Replace a file that `suggest` did not write, or that has changed since.
            separator: `";"` writes a `.csv` file for spreadsheets that expect semicolons.
        """
        target = checked_target(path, overwrite)
        cells = ([row.text, "", row.predicted_label, str(row.group or "")] for row in self.rows)
        with writing_table(target, "suggest", overwrite) as table:
            table.write(table_text([SUGGESTION_HEADINGS, *cells], separator_for(target, separator)))


def checked_target(path: str | Path, overwrite: bool) -> Path:
    """Return the path of a table to write, unless writing it could lose someone's labels."""
    target = checked_path(path)
    if target.suffix.lower() not in TABLE_SUFFIXES or (target.exists() and not target.is_file()):
        raise SkimError(f"The table must be a .csv or .tsv file, and {target} is not one.")
    if not overwrite:
        check_replaceable(target, "suggest")
    return target
