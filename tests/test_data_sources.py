"""JSON, fastText lines, workbooks, folders, columns in memory, and the public data sets."""

import gzip
import json
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from conftest import DATA, needs_data, save_csv, toy_rows
from hypothesis import given, settings
from hypothesis import strategies as st

import keras_skim
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.rows import Rows, names_of
from keras_skim.data.sources import (
    STARTER,
    calibration_texts,
    from_columns,
    load,
    load_texts,
    load_unlabelled,
)
from keras_skim.errors import SkimError


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def describe(*arguments):
    command = [sys.executable, "-m", "keras_skim.describe", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    texts=st.lists(
        st.text(st.characters(codec="utf-8", min_codepoint=1)).filter(str.strip), min_size=1
    ),
    escaped=st.booleans(),
)
def test_json_lines_read_back(tmp_path_factory, texts, escaped):
    lines = [json.dumps({"label": 7, "text": text}, ensure_ascii=escaped) for text in texts]
    packed = gzip.compress("\n".join(lines).encode())
    path = write(tmp_path_factory.getbasetemp(), {"rows.jsonl.gz": packed})
    assert load(path).train == Rows([text.strip() for text in texts], ["7"] * len(texts))


def test_bad_json_lines_are_counted_and_stop_a_prediction(tmp_path):
    lines = [
        '{"text": "a", "label": ["x"]},',
        '{"text": "cut',
        '{"text": null, "label": "x"}',
    ]
    path = write(tmp_path, {"rows.jsonl": "\n".join(lines)})
    data = load(path)
    assert data.train == Rows(["a"], ["x"])
    assert data.skipped == {"not a JSON record": 1, "no text": 1}
    with pytest.raises(SkimError, match="lines 2"):
        load_texts(path)


def test_a_json_list_with_inner_objects_is_a_table(tmp_path):
    records = [{"review": {"body": "Nice one"}, "label": True}]
    path = write(tmp_path, {"rows.json": json.dumps(records, indent=2)})
    assert (
        load(path).train
        == load(path, ReadOptions("review.body")).train
        == Rows(["Nice one"], ["True"])
    )


def test_fasttext_lines_lose_their_labels_for_prediction(tmp_path):
    lines = "__label__a Hi, you\nBye __label__b\n\n__label__a,__label__b Both\nNone\n"
    path = write(tmp_path, {"rows.txt": lines})
    assert [*map(names_of, load(path).train.labels)] == [("a",), ("b",), ("a", "b"), ()]
    assert load_texts(path) == ["Hi, you", "Bye", "", "Both", "None"]


def test_a_note_counts_over_all_of_a_large_file(tmp_path, monkeypatch):
    monkeypatch.setattr("keras_skim.data.files.PART_CHARS", 300)
    data = load(write(tmp_path, {"a.csv": "text,label\n" + '"two\nlines",a\none,b\n' * 100}))
    assert data.train.texts == ["two\nlines", "one"] * 100
    assert data.notes[1:] == ("a.csv: rows with a line break inside quotes: 100.",)


def test_a_workbook_is_read_under_its_title_and_other_sheets_are_named(tmp_path):
    rows = [["Export"], [], [None, "Review", "Class"], [None, "Good", 1.0], [None, 404, "01"]]
    path = workbook(tmp_path / "a.xlsx", About=[["Made by", "Al"]], Data=rows)
    data = load(path)
    assert data.train == Rows(["Good", "404"], ["1", "01"])
    assert "a.xlsx: sheets not read: 'About'." in data.notes
    packed = write(tmp_path, {"a.xlsx.gz": gzip.compress(path.read_bytes())})
    assert load_texts(packed) == ["Good", "404"]


def test_two_sheets_of_data_are_refused_by_name(tmp_path):
    rows = [["text", "label"], ["Good", "a"]]
    with pytest.raises(SkimError, match=r"several sheets \('May', 'June'\)"):
        load(workbook(tmp_path / "a.xlsx", May=rows, June=rows))


def test_a_folder_a_class_gives_one_text_a_file(tmp_path):
    files = {"bus/1.txt": "two\nlines", "bus/2.txt": "", "bus/.DS_Store": "x", "README": "x"}
    write(tmp_path, {**files, "train/1.txt": "★★★ é", "train/2.png": bytes(64)})
    data = load(tmp_path)
    assert data.train == Rows(["two\nlines", "★★★ é"], ["bus", "train"])
    assert data.skipped == {"no text": 1, "not a text file": 1}
    assert "README" in data.notes[-1]


def test_parts_may_be_folders_of_classes(tmp_path):
    files = {"train/pos/1": "a", "train/neg/1": "b", "train/unsup/1": "c", "test/pos/1": "d"}
    write(tmp_path, files)
    data = load(tmp_path)
    assert (data.train, data.test) == (Rows(["b", "a"], ["neg", "pos"]), Rows(["d"], ["pos"]))
    assert "Not read in train: unsup." in data.notes


def test_parts_share_the_columns_and_label_spellings_of_train(tmp_path):
    files = {
        "train.csv": "said,mood,stars\nso good,up,5\nso bad,down,1\nfine,up,5\n",
        "dev.tsv": "mood\tstars\tsaid\nUP\t5\tnice\n",
        "test.csv": "a,Down,1\n",
        "LICENSE": "MIT",
    }
    write(tmp_path, files)
    data = load(tmp_path, ReadOptions("said", "mood"))
    assert (data.valid, data.test) == (Rows(["nice"], ["up"]), Rows(["a"], ["Down"]))
    assert data.train.labels == ["up", "Down", "up"]
    assert "Not read: LICENSE." in data.notes


def test_a_test_file_without_labels_is_left_out_with_a_note(tmp_path):
    write(tmp_path, {"app_train.csv": "id,text,label\n1,a,x\n", "app_test.csv": "id,text\n2,b\n"})
    data = load(tmp_path)
    assert data.test is None
    assert data.notes[-1] == "app_test.csv has no column of labels, so it is left out."


@pytest.mark.parametrize(
    "test",
    ["sentence,label\nc,-1\nd,-1\n", "sentence,label\nc,\nd,\n", "index,sentence\n1,c\n2,d\n"],
)
def test_hidden_test_labels_are_left_out_but_their_rows_are_answered(tmp_path, test):
    write(tmp_path, {"train.csv": "sentence,label\na,0\nb,1\n", "test.csv": test})
    data = load(tmp_path)
    assert (data.train, data.test) == (Rows(["a", "b"], ["0", "1"]), None)
    assert data.notes[-1].endswith("so it is left out.")
    assert load_texts(tmp_path) == ["a", "b", "c", "d"]


def test_a_folder_gives_an_answer_for_rows_without_labels(tmp_path):
    write(tmp_path, {"train.csv": "text,label\na,x\nb,\n,y\n", "dev.csv": "text,label\nc,\nd,x\n"})
    assert load_texts(tmp_path) == ["a", "b", "", "c", "d"]
    assert calibration_texts(tmp_path, ReadOptions()) == ["c", "d"]


def test_unlabelled_lines_are_not_read_with_the_labelled_files_columns(tmp_path):
    path = write(tmp_path, {"more.txt": "one, two\n\nthree\n"})
    assert load_unlabelled([str(path)], ReadOptions("story", separator=";")).texts == [
        "one, two",
        "three",
    ]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a.csv", "b.csv"], "it holds a.csv, b.csv"),
        (["2023/a.csv", "2024/a.csv"], "neither a train file"),
        (["train.csv", "dev.csv", "val.csv"], "several valid parts"),
        (["train_text.txt", "train_labels.txt"], "in one file"),
    ],
)
def test_an_unclear_folder_names_the_cause(tmp_path, names, cause):
    write(tmp_path, dict.fromkeys(names, "text,label\na,b\n"))
    with pytest.raises(SkimError, match=cause):
        load(tmp_path)


@pytest.mark.parametrize("source", ["", "absent.csv", "~nobody-at-all/a.csv", "x" * 5000])
def test_a_missing_path_is_a_skim_error(source):
    with pytest.raises(SkimError, match="no file or folder"):
        load(source)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([1, None, 0], ["1", "0"]),
        (np.array([1.0, np.nan, 2], np.float32), ["1", "2"]),
        (pd.Series([True, pd.NA, False], index=[9, 3, 5], dtype="boolean"), ["True", "False"]),
        (pd.Series([" a", None, "A"], dtype="category"), ["A", "A"]),
        (np.array(["x", "", "y"]), ["x", "y"]),
    ],
)
def test_columns_in_memory_are_cleaned_as_files_are(labels, expected):
    data = from_columns(pd.Series(["one ", "two", "NA"], index=[2, 1, 0]), labels)
    assert data.train == Rows(["one", "NA"], expected)
    assert data.skipped == {"no label": 1}
    assert {type(value) for value in data.train.texts + data.train.labels} == {str}


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ("ab", "not a str"),
        (None, "not a NoneType"),
        (pd.DataFrame({"a": [1], "b": [2]}), "not a DataFrame"),
        (["a"], "1 texts and 2 labels"),
        ([None, float("nan")], "no text: 2"),
    ],
)
def test_unfit_columns_name_the_cause(texts, cause):
    with pytest.raises(SkimError, match=cause):
        from_columns(texts, ["x", "y"])


def test_the_starter_set_is_all_usable():
    data = load(STARTER)
    assert (set(data.train.labels), data.skipped) == ({"negative", "positive"}, {})


def test_reading_a_table_imports_nothing_heavy():
    code = (
        "import sys; from keras_skim.data.sources import *; load(STARTER); "
        "assert not {'tensorflow', 'openpyxl', 'pandas', 'pyarrow', 'chardet', 'yaml'} "
        "& set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_describe_counts_rows_and_spells_out_control_characters(tmp_path):
    path = write(tmp_path, {"a.csv": "text;label\n\x1b[31mred;x\nb;x\nc;y\n;y\n"})
    summary = json.loads(describe(path, "--json").stdout)
    assert (summary["rows"], summary["skipped"], summary["labels"]) == (3, 1, {"x": 2, "y": 1})
    assert (summary["parts"], summary["skipped_by_reason"]) == ({"train": 3}, {"no text": 1})
    plain = describe(path).stdout
    assert "separated by semicolons" in plain
    assert "x: \\x1b[31mred" in plain


def test_describe_exits_with_2_and_one_line_on_a_mistake(tmp_path):
    result = describe(tmp_path / "absent.csv")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)


@needs_data
@pytest.mark.parametrize(
    ("name", "train", "test", "classes"),
    [
        ("imdb/train.csv.gz", 25_000, 0, 2),
        ("banking77", 10_003, 3_080, 77),
        ("trec", 5_452, 500, 6),
        ("emotion", 3_257, 1_421, 4),
        ("waimai", 9_584, 2_396, 2),
        ("waimai/waimai_10k.csv", 11_987, 0, 2),
        ("sms_spam/SMSSpamCollection", 5_574, 0, 2),
        ("sms_spam/spam.csv", 5_572, 0, 2),
    ],
)
def test_public_data_sets_read_with_their_published_counts(name, train, test, classes):
    data = load(DATA / name)
    assert (len(data.train), len(data.test or ()), data.skipped) == (train, test, {})
    assert len(set(data.train.labels)) == classes


@needs_data
def test_a_title_and_a_description_need_the_users_choice():
    with pytest.raises(SkimError, match="--text-column"):
        load(DATA / "ag_news" / "sample.csv")
    rows = load(DATA / "ag_news" / "sample.csv", ReadOptions("3")).train
    assert (len(rows), set(rows.labels)) == (400, {"1", "2", "3", "4"})


def test_read_data_takes_reading_options_and_holds_out_the_missing_parts(tmp_path):
    texts, labels = toy_rows(300)
    path = save_csv(tmp_path / "toy.csv", texts, labels)
    whole = keras_skim.read_data(path, text_column="text")
    assert (whole.train.texts, whole.train.labels) == (texts, labels)
    assert (whole.labels, whole.valid, whole.test) == (["blame", "praise", "question"], None, None)
    data = keras_skim.read_data(path, split_seed=0)
    assert data.valid
    assert data.test
    assert sorted((data.train + data.valid + data.test).texts) == sorted(texts)
    with pytest.raises(SkimError, match="no option colour"):
        keras_skim.read_data(path, colour="red")
