"""The `describe` verb: show how a data source is read."""

from collections import Counter
from json import dumps

import click

from keras_skim.cli import DATA_HELP, json_option, label_column_option, run, text_column_option
from keras_skim.terminal import printable

_EXAMPLES = 5


@click.command(epilog=DATA_HELP)
@click.argument("data")
@json_option
@text_column_option
@label_column_option
def describe(data: str, json: bool, text_column: str | None, label_column: str | None) -> None:
    """Show how a file or folder is read: its columns, labels and skipped rows."""
    from keras_skim.data.cleaning import parts_of
    from keras_skim.data.sources import load

    read = load(data, text_column, label_column)
    parts = {name: len(rows) for name, rows in parts_of(read).items()}
    counts = Counter(label for rows in parts_of(read).values() for label in rows.labels)
    labels = dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
    skipped = sum(read.skipped.values())
    if json:
        summary = {
            "rows": counts.total(),
            "skipped": skipped,
            "labels": labels,
            "parts": parts,
            "skipped_by_reason": dict(read.skipped),
            "notes": read.notes,
        }
        print(dumps(summary))
        return
    examples: dict[str, str] = {}
    for text, label in zip(read.train.texts, read.train.labels, strict=True):
        examples.setdefault(label, text if len(text) <= 80 else f"{text[:77]}...")
    lines = [
        *read.notes,
        "",
        f"Rows: {counts.total():,}",
        *(f"{count:>9,}  {name}" for name, count in parts.items()),
        f"Skipped: {skipped:,}",
        *(f"{count:>9,}  {reason}" for reason, count in read.skipped.items()),
        f"Labels: {len(labels):,}",
        *(f"{count:>9,}  {label}" for label, count in labels.items()),
        "Examples:",
        *(f"  {label}: {text}" for label, text in list(examples.items())[:_EXAMPLES]),
    ]
    print("\n".join(map(printable, lines)))


if __name__ == "__main__":
    run(describe)
