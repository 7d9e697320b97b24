import re

import pytest
from conftest import toy_rows

from keras_skim import Cascade, SkimError
from keras_skim.data.rows import Rows
from keras_skim.report.measure import build_report
from keras_skim.report.page import report_files, write_report
from keras_skim.report.summary import summary
from keras_skim.runtime.calibration import at_default_point, outcomes_on

ROWS = Rows(*toy_rows(300, seed=5))
HOSTILE = '<script>alert("x")</script>{{ 7*7 }}'


def measured(cascade, rows, notes=()):
    return build_report(cascade, rows.texts, outcomes_on(cascade, rows), notes)


def test_the_figures_add_up(cascade):
    figures = measured(cascade, ROWS).figures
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


def test_examples_are_what_their_headings_say(cascade):
    examples = measured(cascade, ROWS).examples
    assert len(examples["kept"]) == len(examples["rescued"]) == 6
    for name, source in (("kept", "skim"), ("rescued", "reader")):
        for example in examples[name]:
            (result,) = cascade.predict([example["text"]])
            assert (result.label, result.source) == (example["label"], source)
    assert all(example["skim"][0] != example["label"] for example in examples["rescued"])


def test_the_page_escapes_texts_and_labels_and_needs_no_other_file(cascade):
    labels = [f"<b id=x>{label}" for label in cascade.labels]
    renamed = Cascade.from_files(cascade.files)
    renamed.labels = labels
    rows = Rows(
        [f"{t} {HOSTILE}" for t in ROWS.texts], [f"<b id=x>{label}" for label in ROWS.labels]
    )
    files = report_files(measured(renamed, rows))
    page = files["report.html"].decode()
    assert "&lt;script&gt;alert(&#34;x&#34;)&lt;/script&gt;{{ 7*7 }}" in page
    assert "<script" not in page
    assert "<b id=x>" not in page
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data", "data"]
    assert b"alert" not in files["report.json"]


def test_the_page_spells_out_control_characters_and_keeps_joiners(cascade):
    hidden, spelled = "\x1b[2J\0\u202e\x9b\ud800", r"\x1b[2J\x00\u202e\x9b\ud800"
    labels = [f"{label}{hidden}" for label in cascade.labels]
    renamed = Cascade.from_files(cascade.files)
    renamed.labels = labels
    rows = Rows([f"{t}{hidden}\u200d" for t in ROWS.texts], [f"{y}{hidden}" for y in ROWS.labels])
    page = report_files(measured(renamed, rows, [f"A note{hidden}"]))["report.html"].decode()
    assert not set(page) & set("\x1b\0\u202e\x9b")
    assert all(part in page for part in (f"praise{spelled}", f"note{spelled}", f"{spelled}\u200d"))


def test_where_the_reader_adds_nothing_nothing_is_escalated_and_the_summary_says_so(cascade):
    easy = ROWS.take(i for i, text in enumerate(ROWS.texts) if text.startswith("Where"))
    easy = easy.take([*range(len(easy))] * (200 // len(easy) + 1))  # Enough rows to tell.
    figures = measured(
        at_default_point(cascade, outcomes_on(cascade, easy).trade_off), easy
    ).figures
    assert figures["escalated"] == 0
    assert "the reader added nothing" in " ".join(summary(figures))
    assert "skim.tflite is all you need" in " ".join(summary(figures))


def test_a_report_replaces_only_another_report(cascade, tmp_path):
    report = measured(cascade, ROWS)
    assert write_report(report, tmp_path) == write_report(report, tmp_path)
    (tmp_path / "report.html").write_text("<h1>Sales</h1>")
    with pytest.raises(SkimError, match="not a report of ours"):
        write_report(report, tmp_path)
    assert (tmp_path / "report.html").read_text() == "<h1>Sales</h1>"
