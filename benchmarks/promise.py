"""How often the --max-loss promise fails, by seeded simulation on a real model's outcomes.

    python benchmarks/promise.py MODEL DATA

The model's outcomes on DATA's test rows stand for the whole population, so each threshold's true
loss is known. Each trial draws calibration rows from them, and sets a threshold as calibrate does.
"""

import numpy as np
from arguments import model_and_rows

from keras_skim import Cascade
from keras_skim.evaluation.scoring import labelled_outcomes
from keras_skim.metrics.tradeoff import TradeOff
from keras_skim.policy.promise import threshold_for_promise

TRIALS = 10_000


def main() -> None:
    """Print a Markdown table with a row for each loss and number of rows."""
    model, test = model_and_rows(__doc__)
    world = labelled_outcomes(Cascade.load(model), test).trade_off

    print("| `--max-loss` | Rows | Promise broken | Mean share escalated |\n|---|---|---|---|")
    rng = np.random.default_rng(0)
    for max_loss, rows in ((0.02, 150), (0.02, 1000), (0.02, 5000), (0.01, 1000), (0.01, 5000)):
        broken, escalated = 0, 0.0
        for _ in range(TRIALS):
            drawn = rng.integers(len(world), size=rows)
            sample = TradeOff(world.gate[drawn], world.skim_right[drawn], world.reader_right[drawn])
            kept = world.gate <= threshold_for_promise(sample, max_loss)
            broken += bool(np.mean(world.benefit * kept) > max_loss)
            escalated += 1 - kept.mean()
        print(f"| {max_loss} | {rows:,} | {broken / TRIALS:.1%} | {escalated / TRIALS:.0%} |")


if __name__ == "__main__":
    main()
