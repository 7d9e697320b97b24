"""Results as text: lines to print, or table rows that a spreadsheet will not run."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import count
from json import dumps

from keras_skim.data.tables.writing import table_text
from keras_skim.runtime.results import Result
from keras_skim.terminal import printable

_COLUMNS = ("label", "confidence", "gate", "source")
_DIFFICULTY = ("easy", "hard")
_plain, _quoted = cache(printable), cache(dumps)


def lines(results: Iterable[Result], json: bool) -> str:
    """Return a line for each result: separated by tabs, or as a JSON object."""
    return "".join(map(_json_line if json else _plain_line, results))


def table_header(columns: list[str], separator: str, scored: Sequence[str], marked: bool) -> str:
    """Return the input's headings and the results', which never repeat one of them.

    `scored` holds the labels, if the results have their scores. With `marked`, they say
    whether each text is hard.
    """
    own = [*_COLUMNS, *(["difficulty"] if marked else []), *(["familiarity"] if scored else [])]
    own += [f"score_{label}" for label in scored]
    endings = ("" if number == 1 else f"_{number}" for number in count(1))
    choices = ([f"predicted_{name}{ending}" for name in own] for ending in endings)
    added = next(names for names in choices if not set(names) & set(columns))
    return table_text([[*columns, *added]], separator)


def table_rows(rows: Sequence[list[str]], results: Sequence[Result], separator: str) -> str:
    """Return the input's rows with their results added."""
    return table_text(
        (
            [
                *row,
                "|".join(r.labels),
                f"{r.confidence:.4f}",
                f"{r.gate:.4f}",
                r.source,
                *([] if r.escalate is None else [_DIFFICULTY[r.escalate]]),
                *_scores(r),
            ]
            for row, r in zip(rows, results, strict=True)
        ),
        separator,
    )


def _json_line(r: Result) -> str:
    familiarity = "null" if r.familiarity is None else r.familiarity
    return (
        f'{{"label": {_quoted(r.label)}, "confidence": {r.confidence}, "gate": {r.gate}, '
        f'"source": "{r.source}", "familiarity": {familiarity}, '
        f'"labels": [{", ".join(map(_quoted, r.labels))}]'
        + ("" if r.llm is None else f', "llm": {_quoted(r.llm)}')
        + ("" if r.escalate is None else f', "escalate": {_quoted(r.escalate)}')
        + (f', "scores": {dumps(r.scores)}}}\n' if r.scores else "}\n")
    )


def _plain_line(r: Result) -> str:
    line = f"{'|'.join(map(_plain, r.labels))}\t{r.confidence:.3f}\t{r.source}"
    if r.escalate is not None:
        line += f"\t{_DIFFICULTY[r.escalate]}"
    if r.scores:
        line += "".join(f"\t{_plain(label)}={score:.3f}" for label, score in r.scores.items())
    return line + "\n"


def _scores(result: Result) -> list[str]:
    shares = [result.familiarity, *result.scores.values()] if result.scores else ()
    return ["" if share is None else f"{share:.4f}" for share in shares]
