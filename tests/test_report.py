"""The summary and the page: what they show, and the advice and commands that they give."""

import html
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import MULTILABEL, RELEASED, save_csv, verb

from keras_skim import Cascade, SkimError, cli
from keras_skim.data.rows import Rows
from keras_skim.data.sources import STARTER, load
from keras_skim.evaluation.answer_key import AnswerKey
from keras_skim.evaluation.measure import measure
from keras_skim.evaluation.scoring import labelled_outcomes
from keras_skim.report.commands import Commands
from keras_skim.report.page import report_files, write_report
from keras_skim.report.problems import problems, weakest_labels
from keras_skim.report.summary import summary
from keras_skim.train import train

ROWS = load(STARTER).train.take(range(0, 3000, 10))
COMMANDS = Commands(Path("model"))


def measured(cascade, rows, **context):
    key = AnswerKey(rows, cascade.labels, cascade.policy.multilabel)
    blind = Rows(rows.texts, cascade.labels[:1] * len(rows))
    return measure(cascade, key, labelled_outcomes(cascade, blind), **context)


def page_of(evaluation):
    return report_files(evaluation, COMMANDS)["report.html"].decode()


@pytest.fixture(scope="module")
def evaluation(released):
    return measured(released, ROWS)


def test_the_figures_add_up(evaluation):
    figures = evaluation.figures
    accuracy, agreement = figures["accuracy"], figures["agreement"]
    assert sum(agreement.values()) == sum(b["rows"] for b in figures["buckets"]) == 300
    assert (agreement["both_right"] + agreement["only_skim"]) / 300 == accuracy["skim"]
    assert (agreement["both_right"] + agreement["only_reader"]) / 300 == accuracy["reader"]
    by_class = sum(c["rows"] * c["recall"]["cascade"] for c in figures["classes"])
    assert by_class / 300 == pytest.approx(accuracy["cascade"])
    assert figures["curve"]["accuracy"][::100] == pytest.approx(
        [accuracy["skim"], accuracy["reader"]], abs=1e-5
    )
    assert figures["auc"]["naive"] < figures["auc"]["gate"] <= figures["auc"]["oracle"]
    wrong_on_device = sum(row.source == "skim" for row in evaluation.mistakes)
    kept = 300 * (1 - figures["escalated"])
    assert figures["kept_accuracy"] == pytest.approx(1 - wrong_on_device / kept)


def test_the_page_shows_the_texts_behind_the_weakest_labels_and_those_wrong_on_the_device(
    evaluation, released
):
    sections = html.unescape(page_of(evaluation)).split("<h2>")
    weakest, kept = (next(x for x in sections if x.startswith(t)) for t in ("The weak", "Texts"))
    for weak in weakest_labels(evaluation):
        ((instead, examples),) = weak.taken_for
        for example in examples[:3]:
            assert ROWS.labels[ROWS.texts.index(example.text)] == weak.figures["label"]
            assert (released.predict([example.text])[0].label,) == instead
            assert example.text in weakest
    shown = re.findall(r'dir="auto">(.*?)</div>', kept)
    assert len(shown) > 3
    for text, result in zip(shown, released.predict(shown), strict=True):
        assert result.source == "skim"
        assert result.label != ROWS.labels[ROWS.texts.index(text)]


def test_the_summary_never_passes_fifteen_lines(released):
    noisy = measured(released, ROWS, warnings=[f"Caution {n}." for n in range(20)])
    lines = summary(noisy, COMMANDS, ["closing"] * 5)
    assert len(lines) < 15
    assert "Warning: Caution 0. The report has more." in lines
    assert any(line.startswith("Worst problem: The model misses") for line in lines)


def test_advice_needs_rows_enough_to_support_it(released):
    texts = load(STARTER).train.texts
    answers = zip(texts, *(released.predict(texts, use) for use in ("skim", "reader")), strict=True)
    agreed = {text: skim.label for text, skim, reader in answers if skim.label == reader.label}
    rows = Rows([*agreed], [*agreed.values()])

    def advice(positions, **context):
        found = problems(measured(released, rows.take(positions), **context), COMMANDS)
        return " ".join(problem.what for problem in found)

    assert "too few rows" in advice(range(5))
    assert "too few rows" in advice([*range(5)] * 100)
    assert advice(range(60)) == ""
    assert "The server adds nothing" in advice(range(600))
    assert advice(range(600), warnings=["The model was trained on them."]) == ""


def test_every_command_runs_as_it_is_printed(tmp_path):
    shutil.copytree(RELEASED, tmp_path / "my model's")
    texts = [f"$(touch x) `touch x` it's {text}".replace('"', "") for text in ROWS.texts]
    save_csv(tmp_path / "new.csv", texts, ROWS.labels)
    printed = verb("evaluate", "my model's", "new.csv", cwd=tmp_path).stdout.splitlines()
    page = (tmp_path / "my model's" / "evaluation.html").read_text("utf-8")
    commands = {*map(html.unescape, re.findall("<pre><code>(.*?)</code>", page))}
    assert printed[-1].strip() in commands
    assert {re.search(r"keras_skim\.(\w+)", line)[1] for line in commands} == {
        "explain",
        "calibrate",
        "suggest",
    }
    for line in commands:
        done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr
    assert not (tmp_path / "x").exists()


def test_the_page_shows_markup_and_any_script_as_text_and_spells_out_control_characters(released):
    markup = '<script>alert("x")</script>{{ 7*7 }}'
    hidden, spelled = "\x1b[2J\0\u202e\x9b\ud800", r"\x1b[2J\x00\u202e\x9b\ud800"
    ordinary = "two\nlines\u2009\u202f\U0001fae9\u200d \u200f\u2067שלום\u2069"
    texts = [f"{text}{markup}{hidden}{ordinary}" for text in ROWS.texts[:40]]
    labels = [*ROWS.labels[:35], *[f"<b id=x>{hidden}"] * 5]
    files = report_files(measured(released, Rows(texts, labels), notes=[f"A note{hidden}"]))
    page = files["report.html"].decode()
    assert (
        f"&lt;script&gt;alert(&#34;x&#34;)&lt;/script&gt;{{{{ 7*7 }}}}{spelled}{ordinary}" in page
    )
    assert all(part in page for part in (f"id=x&gt;{spelled}", f"note{spelled}"))
    assert not any(part in page for part in ("<script", "<b id=x>", *"\x1b\0\u202e\x9b"))
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data", "data"]
    assert b"alert" not in files["report.json"]


def test_with_several_labels_the_confidence_chart_is_that_of_the_results():
    cascade = Cascade.load(MULTILABEL)
    texts = ["I was charged twice, and the app is slow.", "Hello, I have a question."]
    evaluation = measured(cascade, Rows(texts, [("billing", "speed", "login"), ()]))
    buckets = evaluation.figures["buckets"]
    assert (evaluation.accuracy["cascade"], {b["accuracy"] for b in buckets}) == (0.5, {1})
    assert sum(b["confidence"] * b["rows"] for b in buckets) == pytest.approx(
        np.sum([result.confidence for result in cascade.predict(texts)]), abs=1e-3
    )
    assert "First label right" in page_of(evaluation)


def test_a_report_replaces_only_another_report(evaluation, tmp_path):
    assert write_report(evaluation, tmp_path) == write_report(evaluation, tmp_path)
    (tmp_path / "report.html").write_text("<h1>Sales</h1>")
    with pytest.raises(SkimError, match="not a report of ours"):
        write_report(evaluation, tmp_path)
    assert (tmp_path / "report.html").read_text() == "<h1>Sales</h1>"


@pytest.mark.parametrize(
    "again",
    [
        ["my rows.csv", "--recall", "a b=0.9", "--recall", "c=0.5", "--no-header", "--seed", "1"],
        ["rows.csv", "--label-separator", "|", "--keep-label-case", "--escalate", "0.2"],
    ],
)
def test_the_command_that_trains_again_has_the_same_options_but_for_the_folder(again):
    with train.make_context("train", ["--out", "old", *again]) as first:
        words = cli.given_arguments("out")
    assert train.make_context("train", words).params == first.params | {"out": None}
