"""How many of the report's top suspects are rows whose label was changed at random.

    python benchmarks/label_errors.py DATA... [--share 0.05]

Only the training rows are used. As many suspects are counted as rows were changed.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

import keras_skim


def main() -> None:
    """Print a line a data set."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--share", type=float, default=0.05)
    given = parser.parse_args()
    for path in given.data:
        rows, rng = keras_skim.read_data(path).train, np.random.default_rng(0)
        labels, names = list(rows.labels), sorted(rows.counts())
        changed = rng.choice(len(rows), round(given.share * len(rows)), replace=False).tolist()
        for row in changed:
            labels[row] = str(rng.choice([name for name in names if name != labels[row]]))
        with tempfile.TemporaryDirectory() as folder:
            keras_skim.fit(rows.texts, labels).save(folder)
            figures = json.loads(Path(folder, "report.json").read_bytes())
        top = [suspect["row"] - 1 for suspect in figures["label_errors"][: len(changed)]]
        found = len(set(top) & set(changed))
        print(f"{path.name}: {found} of {len(changed)}, {found / len(changed):.1%}", flush=True)


if __name__ == "__main__":
    main()
