"""Print the two Markdown tables, and draw accuracy against time a text.

    python benchmarks/rivals/report.py RUNS OURS [--plot FILE.png]

OURS is the --out folder of small_data.py. Its accuracies are the mean of the seeds found there.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from runs import SETFIT_LIMIT, read, small_sets

Figures = list[dict[str, float]]  # One dictionary a data set.
SETFIT = f"setfit-{SETFIT_LIMIT}"
# Each model's title, its folder of figures, and its folder of times.
OTHERS = [
    ("Quantized fastText", "fasttext", "fasttext"),
    ("TF-IDF SVM", "svm", "svm"),
    ("model2vec", "model2vec", "model2vec"),
    (f"SetFit, {SETFIT_LIMIT // 60} minutes", SETFIT, "setfit"),
]
# Each way to use keras_skim: its title, its key in small_data.py's runs, and its files.
OURS = {
    "skim": ("Skim model", "Skim", ["skim"]),
    "cascade": ("Cascade", "Default threshold", ["skim", "reader"]),
    "reader": ("All escalated", "All escalated", ["skim", "reader"]),
}


@dataclass(frozen=True)
class Model:
    """One model's figures on every set."""

    title: str
    sets: Figures
    ours: bool = False

    def mean(self, key: str) -> float:
        """Return the mean of a figure over the sets."""
        return float(np.mean([figures[key] for figures in self.sets]))


def models_of(runs: Path, ours: Path, names: list[str]) -> list[Model]:
    """Read every model's accuracy, size, training time and time a text."""

    def timed(figures: Figures, model: str) -> Figures:
        times = (read(runs / "times" / model / f"{name}.json") for name in names)
        return [a | b for a, b in zip(figures, times, strict=True)]

    def our_figures(name: str, key: str, files: list[str]) -> dict[str, float]:
        seeds, model = [read(path) for path in ours.glob(f"{name}-?.json")], ours / f"{name}-0"
        return {
            "accuracy": float(np.mean([run[key] for run in seeds])),
            "bytes": sum((model / f"{file}.tflite").stat().st_size for file in files),
            # Later seeds find their synthetic texts in the cache, so they train more quickly.
            "seconds": read(model.with_suffix(".json")).get("seconds", np.nan),
        }

    models = [
        Model(title, timed([read(runs / folder / f"{name}.json") for name in names], times))
        for title, folder, times in OTHERS
    ]
    return models + [
        Model(title, timed([our_figures(name, key, files) for name in names], use), ours=True)
        for use, (title, key, files) in OURS.items()
    ]


def markdown(titles: list[str], rows: list[list[str]]) -> str:
    """Return a Markdown table."""
    return "".join(f"| {' | '.join(row)} |\n" for row in [titles, ["---"] * len(titles), *rows])


def rounded(number: float, digits: int = 2) -> str:
    """Write a number with a few significant digits."""
    return "not measured" if np.isnan(number) else f"{float(f'{number:.{digits}g}'):,g}"


def by_set(models: list[Model], names: list[str]) -> str:
    """Return the accuracies with a row a set, and how many steps SetFit's limit allowed."""
    (setfit,) = (model for model in models if "steps" in model.sets[0])
    scaled = [{"accuracy": figures["scaled_head"]} for figures in setfit.sets]
    place = models.index(setfit) + 1
    models = [*models[:place], Model("The same, scaled head", scaled), *models[place:]]
    rows = [
        [
            name,
            *(f"{100 * model.sets[i]['accuracy']:.1f}" for model in models),
            "{steps:,} of {default_steps:,}".format(**setfit.sets[i]),
        ]
        for i, name in enumerate(names)
    ]
    rows.append(["**Mean**", *(f"{100 * model.mean('accuracy'):.1f}" for model in models), ""])
    return markdown(["Data", *(model.title for model in models), "SetFit's steps"], rows)


def summary(models: list[Model]) -> str:
    """Return a table with a row a model: the range of its sizes, and the mean of the rest."""
    titles = ["Model", "Accuracy", "Files, MB", "µs a text, one a call", "µs a text, in a list"]
    rows = []
    for model in models:
        sizes = [figures["bytes"] / 1e6 for figures in model.sets]
        rows.append(
            [
                f"**{model.title}**" if model.ours else model.title,
                f"{100 * model.mean('accuracy'):.1f}",
                f"{rounded(min(sizes), 3)} to {rounded(max(sizes), 3)}",
                rounded(model.mean("one") * 1e6),
                rounded(model.mean("list") * 1e6),
                rounded(model.mean("seconds")),
            ]
        )
    return markdown([*titles, "Training, CPU seconds"], rows)


def plot(models: list[Model], path: Path) -> None:
    """Draw each model as a line from its time in a list to its time with one text a call."""
    figure = Figure(figsize=(7.5, 4.4), layout="constrained")
    axes = figure.subplots()
    for model in models:
        colour, height = "#08519c" if model.ours else "#d95f02", 100 * model.mean("accuracy")
        listed, one = model.mean("list") * 1e6, model.mean("one") * 1e6
        axes.plot([listed, one], [height] * 2, "-o", color=colour, markerfacecolor="white")
        axes.plot(one, height, "o", color=colour)
        left = model.title == "Cascade"  # On its right it would overlap "All escalated".
        axes.annotate(
            model.title,
            (min(listed, one) if left else max(listed, one), height),
            (-8 if left else 8, 0),
            textcoords="offset points",
            ha="right" if left else "left",
            va="center",
            color=colour,
        )
    axes.plot([], "o", color="#555555", label="One text a call")
    axes.plot([], "o", color="#555555", markerfacecolor="white", label="In a list of 100")
    axes.set(xscale="log", xlim=(1, 3e5), ylabel="Mean test accuracy, %")
    axes.set_xticks(10.0 ** np.arange(6), ["1 µs", "10 µs", "100 µs", "1 ms", "10 ms", "100 ms"])
    axes.set_xlabel("CPU time a text on one thread, with no network")
    axes.set_title("Ten sets of 300 to 800 rows: keras_skim in blue", loc="left")
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=120)


def main() -> None:
    """Print the tables, and draw the plot."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("ours", type=Path)
    parser.add_argument("--plot", type=Path, default=Path("docs/rivals.png"))
    given = parser.parse_args()
    names = [data.name for data in small_sets(given.runs)]
    models = models_of(given.runs, given.ours, names)
    print(by_set(models, names), summary(models), sep="\n")
    for path in sorted(given.runs.glob("distilled/*.json")):
        print(f"model2vec distilled {path.stem} in {read(path)['seconds']:.0f} CPU seconds.")
    plot(models, given.plot)


if __name__ == "__main__":
    main()
