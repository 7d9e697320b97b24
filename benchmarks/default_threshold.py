"""How often the default threshold loses more than it aims to, by simulation.

    python benchmarks/default_threshold.py MODEL DATA

The model's outcomes on the test rows stand for the population. Each seeded trial draws validation
rows from them, and sets a threshold.
"""

import numpy as np
from arguments import model_and_rows

from keras_skim import Cascade
from keras_skim.metrics.tradeoff import TradeOff, threshold_within

TRIALS = 4_000


def main() -> None:
    """Print a Markdown table with a row for each number of validation rows."""
    model, rows = model_and_rows(__doc__)
    everyone, rng = Cascade.load(model).outcomes(rows).trade_off, np.random.default_rng(0)
    print("| Rows | Lost over 1 point | Over 2 | Mean share escalated |\n|---|---|---|---|")
    for size in (100, 300, 1_000):
        thresholds = [
            threshold_within(
                TradeOff(everyone.gate[i], everyone.skim_right[i], everyone.reader_right[i]),
                0.01,
            )
            for i in rng.integers(len(everyone), size=(TRIALS, size))
        ]
        kept = everyone.gate <= np.array(thresholds)[:, None]
        losses = (kept * everyone.benefit).mean(1)
        shares = np.mean(losses > 0.01), np.mean(losses > 0.02), 1 - kept.mean()
        print(f"| {size:,} | {' | '.join(f'{share:.1%}' for share in shares)} |")


if __name__ == "__main__":
    main()
