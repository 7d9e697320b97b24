"""Drawing rows in proportion to their labels, without ever separating copies of a text."""

import hashlib
import math
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from keras_skim.data.rows import Rows, names_of

Groups = list[list[int]]  # The positions of the rows that must stay together.


def fingerprint(text: str) -> str:
    """Return what copies of a text share: case and spacing do not count."""
    plain = " ".join(text.casefold().split()).encode("utf-8", "surrogatepass")
    return hashlib.blake2b(plain, digest_size=8).hexdigest()


def without(rows: Rows, others: Rows) -> Rows:
    """Return the rows whose text is not among the others."""
    taken = set(map(fingerprint, others.texts))
    return rows.take(i for i, text in enumerate(rows.texts) if fingerprint(text) not in taken)


def distinct(rows: Rows) -> Rows:
    """Return the first row of each text."""
    return rows.take(sorted(group[0] for group in copies(rows)))


def copies(rows: Rows) -> list[list[int]]:
    """Group the rows' positions by text, in an order that does not depend on the file's."""
    groups = defaultdict(list)
    for index, text in enumerate(rows.texts):
        groups[fingerprint(text)].append(index)
    return [groups[key] for key in sorted(groups)]


def near_copies(rows: Rows) -> Groups:
    """Group the rows' positions by near-copies: texts that differ by a greeting or a typo, say."""
    from keras_skim.text.near_copies import near_copy_groups

    groups: dict[int, list[int]] = defaultdict(list)
    numbers = near_copy_groups(rows.texts).tolist()
    for same in copies(rows):
        groups[numbers[same[0]]] += same
    return list(groups.values())


def hold_out(rows: Rows, size: float, seed: int, groups: Groups | None = None) -> tuple[Rows, Rows]:
    """Split labelled rows in two, so that a text and its near-copies are on the same side.

    Args:
        rows: The rows to split.
        size: About how many rows to hold out. The labels keep their proportions, and every label
            keeps a row among the rest.
        seed: The same seed gives the same split, whatever the order of the rows.
        groups: The positions of the rows that must stay together, in place of the near-copies.
            A row that is in no group is left out.

    Returns:
        The rest, and the held-out rows.
    """
    rng, groups, of_row = np.random.default_rng(seed), groups or near_copies(rows), rows.strata()
    groups = [groups[i] for i in rng.permutation(len(groups))]
    sizes, strata = np.array([*map(len, groups)]), [min(of_row[i] for i in g) for g in groups]
    # Spread each label's groups from 0 to 1. Any stretch from 0 then has the labels in proportion.
    places, numbers = np.zeros(len(groups)), np.unique(strata, return_inverse=True)[1]
    for own in (numbers == number for number in range(numbers.max() + 1)):
        places[own] = (np.cumsum(sizes[own]) - rng.random() * sizes[own]) / sizes[own].sum()
    order = np.argsort(places, kind="stable")
    held = set(order[np.cumsum(sizes[order]) - sizes[order] / 2 < size].tolist())
    names = [{name for i in group for name in names_of(rows.labels[i])} for group in groups]
    kept = set().union(*(names[n] for n in range(len(groups)) if n not in held))
    held = {n for n in held if names[n] <= kept}
    rest, chosen = (
        rows.take(i for n, group in enumerate(groups) if (n in held) == side for i in group)
        for side in (False, True)
    )
    return rest, chosen


def folds_of(rows: Rows, count: int, groups: Groups | None = None) -> NDArray[np.int_]:
    """Return a fold for each row, with the labels in proportion and near-copies together.

    A group takes the fold that its hash names, or the next one that has room for its label. So
    adding a few rows moves few others, and the synthetic texts of each fold stay in the cache.
    """
    of_row, by_label = rows.strata(), defaultdict(list)
    for group in groups or near_copies(rows):
        by_label[min(of_row[row] for row in group)].append(group)
    folds = np.zeros(len(rows), int)
    for own in by_label.values():
        room = [math.ceil(len(own) / count)] * count
        for group in own:
            fold = int(fingerprint(rows.texts[group[0]]), 16) % count
            while not room[fold]:
                fold = (fold + 1) % count
            room[fold] -= 1
            folds[group] = fold
    if not folds.std():  # So few groups can all draw one fold.
        folds[own[0]] += 1
    return np.unique(folds, return_inverse=True)[1]
