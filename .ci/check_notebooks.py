"""Execute the notebooks in a folder, on a little of the starter set, and check their work.

It holds a wheel, as after an upload, and keras_skim is not installed yet.
"""

import csv
import random
import re
import sys
from pathlib import Path

import papermill

ROOT = Path(__file__).parents[1]


def write_table(path: Path, rows: list[tuple[str, str]]) -> str:
    """Write texts and labels, and return the file's path."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return str(path)


def main(folder: Path) -> None:
    """Run each notebook. A shell command that fails stops none, so the printed text is checked."""
    with (ROOT / "keras_skim/data/starter.csv").open(encoding="utf-8") as file:
        rows = [(row["text"], row["label"]) for row in csv.DictReader(file)]
    rng = random.Random(0)
    pools = {label: [text for text, own in rows if own == label] for _, label in rows}
    reviews = [(" ".join(rng.sample(pools[label], 17)), label) for _, label in rows[:150]]
    few = write_table(folder / "my few rows.csv", rows[:200])
    (wiki := folder / "wiki.txt").write_text("\n".join(f"Route {n} is a road." for n in range(99)))
    study = {"DATA": write_table(folder / "long.csv", reviews), "DISTRACTORS": str(wiki)}

    for name, settings, expected in [
        ("1_train_on_sst", {"DATA": few}, ["stay", "calibration rows (target 30.0%)", "image/png"]),
        ("2_your_own_csv", {"DATA": few, "MAX_SIZE": "250KB"}, ["<iframe", "skim.tflite: "]),
        ("3_pooling_study", {**study, "ROWS": 64, "EPOCHS": 1}, ["Vanishing ratio", "image/png"]),
        (
            "4_learn_from_traffic",
            {"ROWS": 60, "TRAFFIC": 300, "SYNTHETIC": 64},
            ["left the device", "skim alone"],
        ),
    ]:
        path = ROOT / "notebooks" / f"{name}.ipynb"
        parameters = settings | ({"VECTORS": "none"} if "DATA" in settings else {})
        done = papermill.execute_notebook(path, None, parameters, cwd=folder, progress_bar=False)
        printed = str([cell.get("outputs") for cell in done.cells])
        assert not [part for part in expected if part not in printed], f"{name} lacks some output"
        assert not (errors := re.findall(r"(?:Error:|ERROR:|Traceback).{0,300}", printed)), errors
        print(f"{name} ran.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
