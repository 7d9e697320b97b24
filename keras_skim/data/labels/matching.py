"""Checking rows' labels, and matching them with a model's."""

from keras_skim.data.rows import Rows, names_of
from keras_skim.errors import SkimError
from keras_skim.terminal import some_quoted
from keras_skim.text.labels import LabelIndex


def match_labels(rows: Rows, labels: list[str], where: str, multilabel: bool = False) -> Rows:
    """Spell the rows' labels as the model does. A label that training never saw is an error."""
    index = LabelIndex(labels)
    found = {label: index.find(label) for label in rows.counts()}
    if unseen := sorted(label for label, position in found.items() if position is None):
        raise SkimError(
            f"The {where} rows have labels that training never saw: {some_quoted(unseen)}. "
            f"The known labels are {some_quoted(labels)}. Correct or remove those rows, or train "
            "with them."
        )
    spelled = [[labels[found[name] or 0] for name in names_of(label)] for label in rows.labels]
    if multilabel:
        return Rows(rows.texts, [*map(tuple, spelled)], rows.origins)
    check_one_label_each(rows, f"the {where} rows")
    return Rows(rows.texts, [names[0] for names in spelled], rows.origins)


def check_one_label_each(rows: Rows, name: str) -> None:
    """Refuse rows that have several labels or none, for a model that gives one label a text."""
    if others := sum(len(names_of(label)) != 1 for label in rows.labels):
        raise SkimError(
            f"{others:,} of {name} have several labels or none, but the model gives one "
            "label a text. Keep one label on each row, or train on rows that have several."
        )
