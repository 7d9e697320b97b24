"""`predict --input`: streaming, several files, and the table that it writes."""

import csv
import gzip
import io
import json
import os
import pty
import subprocess
import sys
import tracemalloc

import pytest
from conftest import RELEASED, toy_rows
from hypothesis import given
from hypothesis import strategies as st

from keras_skim import SkimError
from keras_skim.bulk.jobs import JobOptions
from keras_skim.bulk.run import answer_files
from keras_skim.cli import run
from keras_skim.data import files
from keras_skim.data.read_options import AUTOMATIC
from keras_skim.data.sources import load, load_texts, text_blocks
from keras_skim.predict import predict as command

TEXTS = [text for text in toy_rows(400)[0] if text.isascii()]
ADDED = [f"predicted_{name}" for name in ("label", "confidence", "gate", "source")]


@pytest.fixture(autouse=True, scope="module")
def _own_record_of_tables(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERAS_SKIM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def as_csv(rows, **options):
    csv.writer(out := io.StringIO(), **options).writerows(rows)
    return out.getvalue()


def written(cascade, source, target, separator=",", overwrite=False):
    answer_files(
        cascade,
        [str(source)],
        JobOptions(AUTOMATIC, "cascade", False, False),
        target,
        None,
        overwrite,
    )
    with target.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


@given(
    st.lists(st.text('ab é,"\n;', max_size=30).map(lambda text: f"word {text} end"), max_size=60),
    st.integers(1500, 1600),
    st.sampled_from(["utf-8", "utf-16", "utf-8-sig"]),
)
def test_where_a_file_is_cut_into_parts_changes_no_text(tmp_path_factory, odd, part, encoding):
    texts = [*TEXTS[:40], *odd, *TEXTS[:9]]
    path = tmp_path_factory.getbasetemp() / "cut.csv"
    path.write_bytes(as_csv([("id", "text"), *enumerate(texts)]).encode(encoding))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "PART_CHARS", part)
        assert load_texts(path) == texts


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\n".join(TEXTS)),
        ("a.txt", "\r\n".join(f"__label__x {text}" for text in TEXTS)),
        ("a.jsonl", "\n".join(json.dumps({"text": text}) for text in TEXTS)),
        ("a.json", json.dumps([{"text": text} for text in TEXTS], indent=1)),
        ("a.csv", "Report\n\n" + as_csv(r for t in TEXTS for r in [("text", "n"), (t, 1), ()])),
        ("a.csv.gz", "sep=;\n" + as_csv([("n", "text"), *enumerate(TEXTS)], delimiter=";")),
    ],
    ids=["lines", "fasttext", "jsonl", "json", "repeated header", "gzip"],
)
def test_every_format_gives_the_same_texts_in_many_parts(name, content, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PART_CHARS", 700)
    (path := tmp_path / name).write_bytes(
        gzip.compress(content.encode()) if "gz" in name else content.encode()
    )
    assert load_texts(path) == TEXTS
    done = [block.done for block in text_blocks(path)]
    assert done == sorted(done)
    assert done[-1] == 1


def test_memory_does_not_grow_with_the_rows(released, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PART_CHARS", 20_000)
    peaks = []
    for times in (20, 80):
        (path := tmp_path / "rows.csv").write_text(
            as_csv([("id", "text"), *enumerate(TEXTS * times)])
        )
        tracemalloc.start()
        counts = answer_files(
            released,
            [str(path)],
            JobOptions(AUTOMATIC, "skim", False, False),
            tmp_path / "out.csv",
            None,
        )
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert counts["rows"] == len(TEXTS) * times
    assert peaks[1] < peaks[0] * 1.3


def test_the_table_keeps_its_cells_and_formulas_stay_text(released, tmp_path):
    rows = [
        ["007", "A warm, funny film.\nTruly 好", "-3.5"],
        ["=1+1", '=HYPERLINK("x") is dull', "@me"],
        ["+49 30 1", "", " -cmd"],
    ]
    source = tmp_path / "in.csv"
    source.write_text(as_csv([["predicted_label", "text", "=n"], *rows]), "utf-8", newline="")
    header, *table = written(released, source, tmp_path / "out.csv")
    assert header == ["predicted_label", "text", "'=n", *(f"{name}_2" for name in ADDED)]
    assert [row[:3] for row in table] == [
        rows[0],
        ["'=1+1", '\'=HYPERLINK("x") is dull', "'@me"],
        ["'+49 30 1", "", "' -cmd"],
    ]
    results = released.predict([row[1] for row in rows])
    assert [row[3:] for row in table] == [
        [r.label, f"{r.confidence:.4f}", f"{r.gate:.4f}", r.source] for r in results
    ]


def test_json_keys_that_come_late_and_lists_are_kept(released, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PART_CHARS", 700)
    records = [*({"text": text} for text in TEXTS), {"text": "Last one", "tags": ["a", "é"]}]
    (source := tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    table = written(released, source, tmp_path / "out.tsv", "\t")
    assert (table[0], table[-1][:2]) == (["text", "tags", *ADDED], ["Last one", '["a", "é"]'])


def test_a_bad_row_is_named_and_leaves_an_older_table_as_it_was(released, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PART_CHARS", 700)
    lines = [*(json.dumps({"text": text}) for text in TEXTS[:99]), "{broken", '{"text": "a"}']
    (source := tmp_path / "in.jsonl").write_text("\n".join(lines))
    (target := tmp_path / "out.csv").write_text("older")
    with pytest.raises(SkimError, match="lines 100"):
        written(released, source, target, overwrite=True)
    assert target.read_text() == "older"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl", "out.csv"]


def test_only_an_unchanged_table_of_predicts_own_is_replaced(released, tmp_path):
    (source := tmp_path / "in.txt").write_text("A dull film\n")
    (target := tmp_path / "in.csv").write_text("text,label\nmine,good\n")
    for output in (target, tmp_path):
        with pytest.raises(SkimError, match="--overwrite"):
            written(released, source, output)
    assert target.read_text() == "text,label\nmine,good\n"
    assert written(released, source, target, overwrite=True) == written(released, source, target)
    target.write_bytes(corrected := target.read_bytes().replace(b"negative", b"positive"))
    with pytest.raises(SkimError, match="changed since"):
        written(released, source, target)
    assert target.read_bytes() == corrected


def test_a_written_table_reads_back_with_its_own_labels(released, tmp_path):
    rows = [("A dull film", "positive"), ("A warm film", "negative")] * 2
    (source := tmp_path / "in.csv").write_text(as_csv([("text", "gold"), *rows]))
    written(released, source, tmp_path / "out.csv")
    assert load(tmp_path / "out.csv").train.labels == [label for _, label in rows]


@pytest.fixture
def predict(tmp_path, monkeypatch, capsys):
    """Run the verb in this process, beside three files, for its exit status and what it printed."""
    for name, count in (("a.txt", 3), ("b.txt", 0), ("c.csv", 2)):
        (tmp_path / name).write_text("text\n" * ("csv" in name) + "A dull film\n" * count)
    monkeypatch.chdir(tmp_path)

    def predict(*arguments):
        monkeypatch.setattr(sys, "argv", ["predict", str(RELEASED), *arguments])
        try:
            run(command)
        except SystemExit as stop:
            return stop.code, *capsys.readouterr()
        return 0, *capsys.readouterr()

    return predict


def test_several_files_get_a_table_each(predict, tmp_path):
    assert predict("--input", "*.txt", "--input", "c.csv", "--output", "out")[0] == 0
    tables = {
        p.name: p.read_text("utf-8-sig").count("negative") for p in (tmp_path / "out").iterdir()
    }
    assert tables == {"a.csv": 3, "b.csv": 0, "c.csv": 2}


def test_predict_says_which_column_it_read(predict):
    status, out, errors = predict("--input", "c.csv", "--json")
    assert (status, [json.loads(x)["label"] for x in out.splitlines()]) == (0, ["negative"] * 2)
    assert "Texts from column 1 'text'" in errors
    assert predict("--input", "c.csv", "--no-header")[1].count("\n") == 3


def test_a_file_name_is_a_text_only_after_two_dashes(predict):
    status, out, _ = predict("--", "c.csv")
    assert (status, out.count("\n")) == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--input c.csv --output . --overwrite", "is an input"),
        ("--input *.txt --output one.csv", "must be a folder"),
        ("--input c.csv --input ./c.csv --output new", "would be written to"),
        ("--input a.txt --output a.xlsx", ".csv or .tsv"),
        ("--input a.txt --output c.csv/in/a.csv", "Cannot write"),
        ("--input a.txt --input *.nothing", "no file or folder"),
        ("--input ~nobody-at-all/x", "no file or folder"),
        ("--input a.txt --encoding klingon", "--encoding cannot be"),
        ("text --output a.csv", "give --input"),
        ("c.csv", "put --input before it"),
        ("absent.jsonl", "put --input before it"),
    ],
)
def test_a_mistake_exits_with_2_and_its_cause(predict, arguments, cause):
    status, out, errors = predict(*arguments.split())
    assert (status, out) == (2, "")
    assert cause in errors


def test_a_pipe_is_read_and_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    done = subprocess.run(
        [sys.executable, "-m", "keras_skim.predict", RELEASED, "--input", "/dev/stdin"],
        input=b"text\nA dull film\nA warm film\n",
        stdout=subprocess.PIPE,
        stderr=theirs,
        env={**os.environ, "TERM": "xterm"},
        check=True,
    )
    assert done.stdout.split()[::3] == [b"negative", b"positive"]
    shown = os.read(ours, 9999)
    assert b"Answering" in shown
    assert b"100%" in shown
