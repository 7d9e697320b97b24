"""The options for reading a file. Whatever the user leaves out is detected from the file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from keras_skim.errors import SkimError

NONE = "none"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    """The options of every verb that reads a file. What is left at None is found from the file.

    Attributes:
        text_column: A name, or a position from 1. Give a list to join several columns.
        label_column: The same for the labels. Several columns may be one-hot.
        keep_label_case: Keep apart labels that differ only in case, such as `IT` and `it`.
        separator: What stands between cells, or `tab`. With `none`, a row is one text.
        encoding: The encoding of a file that is not UTF-8, such as `cp1252`.
        header: Whether the first row names the columns.
        label_separator: What stands between the labels in a cell. With `none`, a cell is one label.
        usual_text_columns: Headings to use if `text_column` is not given, and a file has them all.

    Example:
        >>> ReadOptions(separator="tab", header=False).separator == chr(9)
        True
    """

    text_column: str | Sequence[str] | None = None
    label_column: str | Sequence[str] | None = None
    keep_label_case: bool = False
    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    label_separator: str | None = None
    usual_text_columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for field in ("separator", "label_separator"):
            value = getattr(self, field)
            if value is None:
                continue
            if not isinstance(value, str) or not value or set(value) & set('"\r\n\0'):
                raise SkimError(
                    f"--{field.replace('_', '-')} cannot be {value!r}. "
                    "Give the characters, such as ';', or 'tab' or 'none'."
                )
            named = {**_SEPARATOR_NAMES, NONE: NONE}.get(value.lower(), value)
            object.__setattr__(self, field, named)
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, TypeError, ValueError) as error:
                raise SkimError(
                    f"--encoding cannot be {self.encoding!r}. Give a name such as cp1252 or utf-16."
                ) from error

    def for_model(self, labels: list[str], settings: Mapping[str, Any]) -> Self:
        """Fill in the options, so that new rows are read as a model's training rows were."""
        # A model that keeps `IT` and `it` apart needs them kept apart in new rows too.
        apart = len({label.casefold() for label in labels}) < len(labels)
        return replace(
            self,
            keep_label_case=self.keep_label_case or apart,
            label_separator=self.label_separator or settings.get("label_separator"),
            usual_text_columns=tuple(settings.get("text_columns", ())),
        )

    @property
    def joins_labels(self) -> bool:
        """Whether the user has said that a label cell holds several labels, or is empty."""
        return self.label_separator not in (None, NONE)

    @property
    def column_names(self) -> list[str]:
        """Those of the chosen columns that are names, and not positions."""
        return [x for x in self.text_columns + self.label_columns if x and not x.isdecimal()]

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The chosen text columns, if any."""
        return _several(self.text_column)

    @property
    def label_columns(self) -> tuple[str, ...]:
        """The chosen label columns, if any."""
        return _several(self.label_column)


def _several(given: object) -> tuple[str, ...]:
    if isinstance(given, list | tuple):
        return tuple(dict.fromkeys(map(str, given)))
    return () if given is None else (str(given),)


AUTOMATIC = ReadOptions()
