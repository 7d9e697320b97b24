"""How often the default threshold loses more than it aims to, by simulation.

    python benchmarks/default_threshold.py DATA_FOLDER [--out runs/small_data]

DATA_FOLDER is that of small_data.py. A model is trained on each small set, and its outcomes on the
test rows stand for all texts. Each seeded draw takes as many of them as the set has training rows,
and sets a threshold on those. The last two columns are for the threshold that `train` itself set.
The models that small_data.py left in --out are not trained again.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from small_data import SETS, small_set

import keras_skim
from keras_skim.evaluation.scoring import labelled_outcomes
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.rules import Within

DRAWS = 400
TITLES = ["Escalated", "With hindsight", "Mean loss", "Over 1 point", "Over 2"]
TITLES += ["As trained: escalated", "Its loss"]


def simulate(everyone: Outcomes, size: int, trained_threshold: float) -> list[float]:
    """Return the figures of `TITLES`, from draws of `size` rows."""
    thresholds = []
    for rows in np.random.default_rng(0).integers(len(everyone), size=(DRAWS, size)):
        sample = replace(
            everyone,
            texts=[everyone.texts[row] for row in rows],
            truth=everyone.truth[rows],
            skim=everyone.skim.take(rows),
            reader=everyone.reader.take(rows),
            given_gate=everyone.gate[rows],
            given_familiar=everyone.familiar[rows],
        )
        thresholds.append(Within().choose(sample))
    kept, curve = everyone.gate <= np.c_[[*thresholds, trained_threshold]], everyone.trade_off.curve
    *losses, own_loss = (kept * everyone.trade_off.benefit).mean(1)
    *shares, own_share = 1 - kept.mean(1)
    hindsight = np.argmax(curve >= curve[-1] - 0.01) / len(everyone)
    over = [np.mean(np.array(losses) > points) for points in (0.01, 0.02)]
    return [*map(float, (np.mean(shares), hindsight, np.mean(losses), *over, own_share, own_loss))]


def main() -> None:
    """Print a Markdown table, in percent, with a row for each set and one for their mean."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/small_data"))
    given, table = parser.parse_args(), {}
    for name in SETS:
        (train, test), model = small_set(given.folder, name), given.out / f"{name}-0"
        if not model.exists():
            keras_skim.fit(train.texts, train.labels).save(model)
        cascade = keras_skim.Cascade.load(model)
        figures = simulate(labelled_outcomes(cascade, test), len(train), cascade.skim.threshold)
        table[f"{name}, {len(train)}"] = figures
    table["Mean"] = list(np.mean(list(table.values()), 0))
    print(f"| Data, rows | {' | '.join(TITLES)} |\n|---{'|---' * len(TITLES)}|")
    for name, cells in table.items():
        print(f"| {name} | {' | '.join(f'{100 * cell:.1f}' for cell in cells)} |")


if __name__ == "__main__":
    main()
