"""The `--max-loss` promise, by Learn-then-Test.

A threshold's loss is the accuracy of escalating everything minus the cascade's. Among the texts
that it keeps, some are `lost` (only the reader is right) and some `won` (only the skim model is).
Thresholds from a fixed grid are tested in a fixed order, from escalating everything downward,
until one fails, which needs no correction for the number of tests.

Each test is an exact unconditional test of the paired difference. Its statistic is Tango's score
statistic. Its critical value comes from the trinomial distribution of the two counts,
at the least favourable chance of a win, and so holds at any number of rows.
"""

import math
from functools import cache
from itertools import count
from typing import Any

import numpy as np
from scipy.special import expit
from scipy.stats import binom

from keras_skim.errors import SkimError
from keras_skim.metrics.tradeoff import ESCALATE_EVERYTHING, ESCALATE_NOTHING, Floats, TradeOff

RISK = 0.05
_GRID = np.concatenate(
    [[ESCALATE_EVERYTHING], expit(np.linspace(-12, 6, 1801)), [ESCALATE_NOTHING]]
).astype(np.float32)
_CHANCES = 200  # The least favourable chance is sought among this many,
_MARGIN = 0.001  # and this much of the risk is kept back for the chances between them.


def threshold_for_promise(
    trade_off: TradeOff, max_loss: float, highest: float = ESCALATE_NOTHING
) -> float:
    """Return the threshold that escalates least and loses at most `max_loss`, at 95% confidence.

    Those above `highest` are not tried.
    """
    lost, won = (
        np.searchsorted(np.sort(trade_off.gate[trade_off.benefit == sign]), _GRID[1:], "right")
        for sign in (1, -1)
    )
    steps = steps_within(lost, won, len(trade_off), max_loss)
    # Escalating everything loses nothing, so it needs no test.
    return float(_GRID[min(steps, int(np.sum(_GRID[1:] <= highest)))])


def steps_within(lost: Any, won: Any, rows: int, max_loss: float) -> int:
    """Test a fixed sequence of settings, given their counts, and return how many pass in a row."""
    check_rows(rows, max_loss)
    passed = _statistic(lost, won, rows, max_loss) <= _critical_value(rows, max_loss)
    return int(np.append(passed, False).argmin())


def check_rows(rows: int, max_loss: float) -> None:
    """Refuse too few rows for the promise."""
    if rows < rows_needed(max_loss):
        raise SkimError(
            f"A promise of --max-loss {max_loss:g} takes at least {rows_needed(max_loss):,} "
            f"calibration rows with different texts, and there are {rows:,}. Add rows, allow a "
            "larger loss, or use --escalate."
        )


@cache
def rows_needed(max_loss: float) -> int:
    """Return the fewest rows on which the promise can be made: if none of them is lost."""
    fewest = math.ceil(math.log(RISK - _MARGIN) / math.log1p(-max_loss))
    return next(
        rows
        for rows in count(fewest, 1 + fewest // 50)
        if _size(float(_statistic(0, 0, rows, max_loss)), rows, max_loss) <= RISK - _MARGIN
    )


def _statistic(lost: Any, won: Any, rows: int, loss: float) -> Floats:
    """How many deviations the observed loss lies above `loss`. It rises with `lost`."""
    linear = (2 * rows - lost + won) * loss - lost - won
    win_chance = (np.sqrt(linear**2 + 8 * rows * won * loss * (1 - loss)) - linear) / (4 * rows)
    return (lost - won - rows * loss) / np.sqrt(rows * (2 * win_chance + loss * (1 - loss)))


@cache
def _critical_value(rows: int, loss: float) -> float:
    safe, unsafe = -8.0, 0.0
    for _ in range(14):
        middle = (safe + unsafe) / 2
        if _size(middle, rows, loss) <= RISK - _MARGIN:
            safe = middle
        else:
            unsafe = middle
    return safe


def _size(critical: float, rows: int, loss: float) -> float:
    """The largest chance of passing the test when the true loss is exactly `loss`."""
    won = np.arange(rows + 1)
    passing, failing = np.full_like(won, -1), rows - won + 1  # Bisect for the most lost that pass.
    while (undecided := failing - passing > 1).any():
        middle = np.where(undecided, (passing + failing) // 2, 0)
        passes = _statistic(middle, won, rows, loss) <= critical
        passing = np.where(undecided & passes, middle, passing)
        failing = np.where(undecided & ~passes, middle, failing)

    chance = np.linspace(0, 1, _CHANCES)[:, None] ** 2 * (1 - loss) / 2
    width = min(rows + 1, 8 * math.isqrt(rows) + 8)  # Eight deviations each way, at the least.
    likely = np.clip((chance * rows).astype(int) - width // 2, 0, rows + 1 - width) + won[:width]
    lose_chance = np.minimum((chance + loss) / (1 - chance), 1)
    terms = binom.pmf(likely, rows, chance) * binom.cdf(passing[likely], rows - likely, lose_chance)
    return float(terms.sum(axis=1).max())
