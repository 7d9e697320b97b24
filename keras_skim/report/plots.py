"""The report's plots, as SVG. They show no text of the user's."""

import io

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from keras_skim.evaluation.result import Figures
from keras_skim.report.summary import measure_title

BLUE, ORANGE, GREY, GREEN = "#1f5fbf", "#d9560b", "#6b7280", "#1a7f4b"


def trade_off_plot(figures: Figures, narrow: bool = False) -> bytes:
    """Draw accuracy against the share escalated. `narrow` suits a phone."""
    curve, accuracy = figures["curve"], figures["accuracy"]
    figure, axes = _canvas("Share of texts sent to the server", measure_title(figures), narrow)
    shares = curve["share"]
    axes.plot(shares, curve["oracle"], ":", color=GREEN, label="The best that any gate could do")
    axes.plot(
        shares,
        curve["accuracy"],
        color=BLUE,
        linewidth=2,
        label="This model, with its likely range",
    )
    axes.fill_between(shares, curve["low"], curve["high"], color=BLUE, alpha=0.12, linewidth=0)
    ends = [accuracy["skim"], accuracy["reader"]]
    axes.plot([0, 1], ends, "--", color=GREY, label="Sending texts at random")
    chosen = figures["escalated"], accuracy["cascade"]
    axes.plot(*chosen, "o", color=ORANGE, markersize=9, clip_on=False, label="As set now")
    axes.set_xlim(0, 1)
    return _svg(figure, narrow)


def confidence_plot(figures: Figures, narrow: bool = False) -> bytes:
    """Draw each confidence bucket's accuracy beside what the confidence claims."""
    right = "First label right" if figures["multilabel"] else "Answers right"
    figure, axes = _canvas("Confidence", right, narrow)
    middle, claimed, actual, rows = np.array(
        [(b["from"] + 0.05, b["confidence"], b["accuracy"], b["rows"]) for b in figures["buckets"]]
    ).T
    axes.bar(middle, actual, 0.09, color=BLUE, alpha=0.35, label=right)
    axes.hlines(claimed, middle - 0.045, middle + 0.045, color=ORANGE, label="Mean confidence")
    for place, count in zip(middle, rows, strict=True):
        text, angle = f"{count:,.0f}{' ' if narrow else chr(10)}rows", 90 * narrow
        axes.text(place, 0.02, text, ha="center", va="bottom", fontsize=8, rotation=angle)
    axes.set(xlim=(middle.min() - 0.05, 1), ylim=(0, 1.02))
    axes.set_xticks(np.arange(middle.min() - 0.05, 1.01, 0.2 if narrow else 0.1))
    return _svg(figure, narrow)


def tidy(axes: Axes) -> None:
    """Give a plot the project's look."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e5e7eb")
    axes.set_axisbelow(True)


def _canvas(across: str, up: str, narrow: bool) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(3.6, 3.9) if narrow else (7.5, 3.9), layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    tidy(axes)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda value, _: f"{round(value * 100, 2):g}%")
    return figure, axes


def _svg(figure: Figure, narrow: bool) -> bytes:
    figure.legend(loc="outside upper center", ncols=1 if narrow else 2, frameon=False)
    out = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "keras_skim"}):
        figure.savefig(out, format="svg", metadata={"Date": None, "Creator": None})
    return out.getvalue()
