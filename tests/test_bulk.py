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
from conftest import RELEASED, toy_rows, verb
from hypothesis import given
from hypothesis import strategies as st

from keras_skim import SkimError
from keras_skim.bulk.run import answer_files
from keras_skim.data import files
from keras_skim.data.sources import load_texts, text_blocks

TEXTS = [text for text in toy_rows(400)[0] if text.isascii()]
ADDED = [f"predicted_{name}" for name in ("label", "confidence", "gate", "source")]


def as_csv(rows, **options):
    csv.writer(out := io.StringIO(), **options).writerows(rows)
    return out.getvalue()


def written(cascade, source, target, separator=","):
    answer_files(cascade, [str(source)], None, "cascade", False, target, None)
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


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251"])
def test_the_encoding_is_found_in_text_that_starts_with_megabytes_of_ascii(encoding, tmp_path):
    texts = ["plain " * 99] * 9000 + ["Очень хороший фильм, всем советую посмотреть"] * 5
    (path := tmp_path / "late.txt").write_bytes("\n".join(texts).encode(encoding))
    assert load_texts(path) == texts


def test_memory_does_not_grow_with_the_rows(released, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PART_CHARS", 20_000)
    peaks = []
    for times in (40, 160):
        (path := tmp_path / "rows.csv").write_text(
            as_csv([("id", "text"), *enumerate(TEXTS * times)])
        )
        tracemalloc.start()
        rows, _ = answer_files(
            released, [str(path)], None, "skim", False, tmp_path / "out.csv", None
        )
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert rows == len(TEXTS) * times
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
        written(released, source, target)
    assert target.read_text() == "older"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl", "out.csv"]


def test_several_files_get_a_table_each_and_no_input_is_replaced(tmp_path):
    for name, count in (("a.txt", 3), ("b.txt", 0), ("c.csv", 2)):
        (tmp_path / name).write_text("text\n" * ("csv" in name) + "A dull film\n" * count)

    def predict(*arguments):
        return verb("predict", RELEASED, *arguments, cwd=tmp_path)

    assert predict("--input", "*.txt", "--input", "c.csv", "--output", "out").returncode == 0
    tables = {
        p.name: p.read_text("utf-8-sig").count("negative") for p in (tmp_path / "out").iterdir()
    }
    assert tables == {"a.csv": 3, "b.csv": 0, "c.csv": 2}
    for arguments, cause in [
        (("--input", "c.csv", "--output", "."), "is an input"),
        (("--input", "*.txt", "--output", "one.csv"), "must be a folder"),
        (("--input", "c.csv", "--input", "out/c.csv", "--output", "new"), "would be written to"),
        (("--input", "a.txt", "--output", "a.xlsx"), ".csv or .tsv"),
        (("--input", "a.txt", "--input", "*.nothing"), "no file or folder"),
        (("text", "--output", "a.csv"), "give --input"),
    ]:
        done = predict(*arguments)
        assert (done.returncode, done.stdout) == (2, "")
        assert cause in done.stderr


def test_a_pipe_is_read_and_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "keras_skim.predict", RELEASED, "--input", "/dev/stdin"]
    done = subprocess.run(
        command,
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
