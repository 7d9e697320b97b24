"""The labels of a row that has several label columns."""

from collections import Counter
from itertools import compress

from keras_skim.data.cells import EMPTY_LIST
from keras_skim.data.labels.splitting import FLAGS, is_missing, split_cells
from keras_skim.data.read_options import NONE, ReadOptions
from keras_skim.data.rows import Label
from keras_skim.errors import SkimError
from keras_skim.terminal import some
from keras_skim.text.labels import label_key


def labels_across(
    headings: list[str], columns: list[list[str]], options: ReadOptions
) -> list[Label]:
    """Return each row's labels. A one-hot column gives its heading, and any other its cell."""
    if len(columns) == 1:
        return [*columns[0]]
    name, rows = f"the columns {some(headings)}", zip(*columns, strict=True)
    cells = Counter(cell for column in columns for cell in column if cell.strip())
    answers = {x: FLAGS.get(label_key(x)) for x in cells if x != "-1" and not is_missing(x)}
    odd = [cell for cell, answer in answers.items() if answer is None]
    if sum(cells[x] for x in odd) < cells.total() / 5 and len({*headings} - {""}) == len(headings):
        if odd:
            raise SkimError(
                f"One-hot columns hold 0 or 1, but {name} have {odd[0][:60]!r}. Mend it."
            )
        # Where only ticks are written, a blank is a no. Otherwise a blank row is not labelled yet.
        answers |= {"": False} if all(answers.values()) else {}
        return [
            tuple(compress(headings, map(answers.get, row))) if answers.keys() & row else ""
            for row in rows
        ]
    given = [x.strip() for x in cells if options.label_separator == NONE or not is_missing(x)]
    split = split_cells(given, options.label_separator, name)
    none = EMPTY_LIST if options.joins_labels else ""
    return [tuple(x for cell in row for x in split.get(cell.strip(), ())) or none for row in rows]
