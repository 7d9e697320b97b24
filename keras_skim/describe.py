"""The `describe` verb: show how a data source is read."""

from collections import Counter
from json import dumps

import click

from keras_skim.cli import DATA_HELP, json_option, reading_options, run
from keras_skim.data.read_options import ReadOptions
from keras_skim.terminal import printable, shortened

_EXAMPLES = 5


@click.command(
    short_help="Show how a data file is read.",
    epilog=f"{DATA_HELP} Several are read as one, as train reads them.",
)
@click.argument("data", nargs=-1, required=True)
@json_option
@reading_options
def describe(data: tuple[str, ...], json: bool, reading: ReadOptions) -> None:
    """Show how a file or folder is read: its columns, labels and skipped rows."""
    from keras_skim.data.cleaning import parts_of
    from keras_skim.data.rows import names_of
    from keras_skim.data.sources import load

    read = load(data, reading)
    parts = {name: len(rows) for name, rows in parts_of(read).items()}
    label_rows = [names_of(label) for rows in parts_of(read).values() for label in rows.labels]
    total, several = len(label_rows), sum(len(row) > 1 for row in label_rows)
    counts = Counter(label for row in label_rows for label in row)
    labels = dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
    skipped = sum(read.skipped.values())
    if json:
        summary = {
            "rows": total,
            "skipped": skipped,
            "labels": labels,
            "parts": parts,
            "multi_label_rows": several,
            "skipped_by_reason": dict(read.skipped),
            "notes": read.notes,
        }
        print(dumps(summary))
        return
    examples: dict[str, str] = {}
    for text, label in zip(read.train.texts, read.train.labels, strict=True):
        names = " + ".join(names_of(label)) or "(none)"
        examples.setdefault(names, shortened(" ".join(text.split()), 80))
    lines = [
        *read.notes,
        "",
        f"Rows: {total:,}",
        *(f"{count:>9,}  {name}" for name, count in parts.items()),
        f"Skipped: {skipped:,}",
        *(f"{count:>9,}  {reason}" for reason, count in read.skipped.items()),
        f"Labels: {len(labels):,}" + (f" (rows with several: {several:,})" if several else ""),
        *(f"{count:>9,}  {label}" for label, count in labels.items()),
        "Examples:",
        *(f"  {label}: {text}" for label, text in list(examples.items())[:_EXAMPLES]),
    ]
    print("\n".join(map(printable, lines)))


if __name__ == "__main__":
    run(describe)
