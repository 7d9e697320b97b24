"""Several text columns, label columns and files, and columns that must not be the labels."""

import json
import random

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_data_sources import workbook, write
from test_data_tables import as_csv, seeded

from keras_skim.data.read_options import ReadOptions
from keras_skim.data.rows import Rows, names_of
from keras_skim.data.sources import calibration_texts, from_columns, load, load_texts
from keras_skim.data.tables.formulas import escaped
from keras_skim.errors import SkimError

THINGS = ["cup", "pen", "hat", "map", "jar", "bag", "fan", "rug"]
TEXTS = [f"The {thing} is not what I wanted" for thing in THINGS]
ONE = ["late", "bill"] * 4
SETS = [("late",), ("bill",), ("late", "bill"), ("bill", "login"), ("login",), (), ("late",), ()]
NAMES = ["late", "bill", "login"]


@pytest.fixture
def table(tmp_path):
    def table(header, *columns, name="a.csv"):
        return write(tmp_path, {name: as_csv([header.split(","), *zip(*columns, strict=True)])})

    return table


def labels(source, **options):
    return [*map(names_of, load(source, ReadOptions(**options)).train.labels)]


BODIES = ["Please have a look at it today", ""] * 4
JOINED = [f"{a}\n{b}".strip() for a, b in zip(TEXTS, BODIES, strict=True)]


@pytest.mark.parametrize("header", ["subject,body", "Summary,Description", "review_title,text"])
def test_a_subject_is_joined_to_its_body(table, header):
    path = table(f"{header},label", TEXTS, BODIES, ONE)
    assert load(path).train.texts == load_texts(path) == JOINED
    assert load(path, ReadOptions("1")).train.texts == TEXTS


def test_named_columns_are_joined_in_order_and_the_model_remembers_them(table):
    path = table("text,Betreff,label", BODIES, TEXTS, ONE)
    assert "column 2 'Betreff' has text that is not read" in " ".join(load(path).notes)
    data = load(path, ReadOptions(["Betreff", "1"]))
    again = ReadOptions(usual_text_columns=data.text_columns)
    assert data.train.texts == load_texts(path, again) == JOINED
    assert load_texts(table("said", TEXTS, name="b.txt"), again)[1:] == TEXTS


def test_a_subject_that_is_a_category_is_not_joined(table):
    assert load_texts(table("subject,text", ["world news", "local news"] * 4, TEXTS)) == TEXTS


@pytest.mark.parametrize("flags", [(0, 1), ("0.0", "1.0"), ("FALSE", "TRUE"), ("", "x")])
def test_one_hot_columns_are_named_by_their_headings(table, flags):
    columns = [[flags[name in row] for row in SETS] for name in NAMES]
    path = table("id,comment,late,bill,login", range(8), TEXTS, *columns)
    assert labels(path) == labels(path, label_column=NAMES) == SETS
    assert load_texts(path) == TEXTS


def test_one_hot_columns_beside_another_candidate_must_be_named(table):
    columns = [[int(name in row) for row in SETS] for name in NAMES]
    path = table("comment,channel,late,bill,login", TEXTS, ["web", "app"] * 4, *columns)
    with pytest.raises(SkimError, match="--label-column, once for each"):
        load(path)
    assert labels(path, label_column=NAMES) == SETS


def test_a_row_of_zeros_has_no_label_but_a_blank_row_is_not_labelled_yet(table):
    data = load(table("text,a,b", TEXTS[:4], [1, 0, 0, ""], [0, 1, 0, ""]))
    assert (data.train.labels, data.skipped) == ([("a",), ("b",), ()], {"no label": 1})


def test_a_data_frame_of_labels_keeps_its_column_names():
    frame = pd.DataFrame([[name in row for name in NAMES] for row in SETS], columns=NAMES)
    assert from_columns(TEXTS, frame).train == from_columns(TEXTS, frame * 1.0).train
    assert from_columns(TEXTS, frame).train == Rows(TEXTS, SETS)


@pytest.mark.parametrize(
    "header", ["Labels,Labels", "label,label.1", "Tag 1,Tag 2", "label,", "label"]
)
@pytest.mark.parametrize("padded", [False, True])
def test_more_labels_at_the_end_of_a_row_never_join_the_text(tmp_path, header, padded):
    sets = [row or ("login",) for row in SETS]
    rows = [["text", *header.split(",")], *([x, *y] for x, y in zip(TEXTS, sets, strict=True))]
    rows = [row + [""] * (3 - len(row)) * padded for row in rows]
    for path in (write(tmp_path, {"a.csv": as_csv(rows)}), workbook(tmp_path / "a.xlsx", A=rows)):
        assert load(path).train == Rows(TEXTS, sets)
        assert load_texts(path) == TEXTS


@pytest.mark.parametrize("separator", ",\t")
def test_labels_that_never_stand_alone_are_not_glued_to_the_text(tmp_path, separator):
    rows = [("text", "labels"), *zip(TEXTS, ONE, ["urgent"] * 8, strict=True)]
    path = write(tmp_path, {"a.csv": as_csv(rows, delimiter=separator)})
    assert load(path).train == Rows(TEXTS, [(label, "urgent") for label in ONE])
    assert load_texts(path) == TEXTS


def test_a_remark_an_index_or_a_constant_after_the_label_is_no_label(tmp_path):
    for after in (["ask Bo about it", *[""] * 7], range(8), ["web"] * 8):
        path = write(tmp_path, {"a.csv": as_csv(zip(TEXTS, [0, 1] * 4, after, strict=True))})
        assert load(path).train.counts().keys() == {"0", "1"}


def test_the_comma_of_a_number_gives_no_second_label(tmp_path):
    path = write(tmp_path, {"a.csv": "label,text\n1,a b\n2,c d\n1,e f\n1,2,500 fans came"})
    assert load(path).train.take([3]) == Rows(["2,500 fans came"], ["1"])


def test_a_stray_value_in_one_hot_columns_is_named(table):
    path = table("text,a,b", TEXTS, [0, 1] * 4, [*[1, 0] * 3, 1, "?"])
    with pytest.raises(SkimError, match=r"hold 0 or 1.*'\?'"):
        load(path, ReadOptions(label_column=["a", "b"]))


@pytest.mark.parametrize("order", [1, -1])
def test_extra_labels_are_told_from_a_texts_unquoted_commas(tmp_path, order):
    rows = [["text", "label"], ["a b", "x"], ["c d", "y"], ["e f", "y"], ["so, well", "x", "y"]]
    path = write(tmp_path, {"a.csv": "\n".join(",".join(row[::order]) for row in rows)})
    assert load_texts(path)[-1] == load(path).train.texts[-1] == "so, well"
    assert set(labels(path)[-1]) == {"x", "y"}


@pytest.mark.parametrize(
    ("heading", "value"), [("multi_label", False), ("label", "todo"), ("category", "shop")]
)
def test_a_column_with_one_value_is_never_the_labels(table, heading, value):
    assert load(table(f"text,{heading},intent", TEXTS, [value] * 8, ONE)).train.labels == ONE


@pytest.mark.parametrize(("heading", "value"), [("multi_label", False), ("source", "web")])
def test_a_lone_constant_column_is_refused(table, heading, value):
    with pytest.raises(SkimError, match="--label-column"):
        load(table(f"text,{heading}", TEXTS, [value] * 8))


@pytest.mark.parametrize("score", ["0.5", ".25", "0,667", "0,5", "66%", "1e-05", "3.5"])
def test_scores_are_refused_until_the_user_calls_them_classes(table, score):
    path = table("text,label", TEXTS, ["0", "1", score, "NA"] * 2)
    with pytest.raises(SkimError, match=r"scores.*--label-separator none"):
        load(path)
    assert labels(path, label_separator="none")[:4] == [("0",), ("1",), (score,), ("NA",)]


@pytest.mark.parametrize("missing", ["NA", "NULL", "nan", "#N/A", "<NA>"])
def test_a_missing_value_is_no_class_and_is_named(table, missing):
    data = load(table("text,label", TEXTS, [*ONE[:7], missing]))
    assert (data.train.labels, data.skipped) == (ONE[:7], {"no label": 1})
    assert repr(missing) in " ".join(data.notes)


@pytest.mark.parametrize("heading", ["label_text", "label_name", "category"])
def test_names_are_better_than_their_numbers(table, heading):
    path = table(f"sentence,label,{heading}", TEXTS, [0, 1] * 4, ONE)
    assert load(path).train == Rows(TEXTS, ONE)
    assert labels(path, label_column="label")[:2] == [("0",), ("1",)]
    assert labels(table(f"text,label,{heading}", TEXTS, [0, 0, 1, 1] * 2, ONE))[0] == ("0",)


def test_a_heading_that_is_also_a_label_is_settled_by_an_option(table):
    with pytest.raises(SkimError, match="--header"):
        load(path := table("reviewText,late", TEXTS, ONE))
    assert load(path, ReadOptions(header=True)).train == Rows(TEXTS, ONE)


@pytest.mark.parametrize("spell", ["|".join, json.dumps])
def test_many_labels_are_found_though_no_row_repeats_another(table, spell):
    rng = random.Random(0)
    cells = [spell([f"t{n}" for n in rng.sample(range(300), 4)]) for _ in range(400)]
    path = table("id,text,tags", range(400), [f"text number {i}" for i in range(400)], cells)
    assert len(load(path, ReadOptions(label_separator="|")).train.counts()) > 290


def test_entity_markup_in_a_plain_table_gets_a_note_and_a_link_does_not(table):
    texts = ["pay for [May](month)", "see [this](https://example.com)"]
    data = load(table("text,label", texts, ONE[:2]))
    assert data.train.texts == texts
    assert data.notes[-1].endswith("Remove it from rows: 2.")


def test_one_text_under_two_labels_gets_a_note_with_its_rows(table):
    first = table("text,label", [*TEXTS, TEXTS[0].upper(), TEXTS[1]], [*ONE, "bill", "bill"])
    assert (
        load(first)
        .notes[-1]
        .endswith("1 and 9 of the data in a.csv (a spreadsheet numbers them 2 and 10).")
    )
    second = table("text,label", TEXTS[2:3], ["bill"], name="b.csv")
    assert load([first, second]).notes[-1].endswith("in row 4 of a.csv and row 2 of b.csv.")


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path, monkeypatch):
    monkeypatch.setattr("keras_skim.data.files.PART_CHARS", 60)
    header, rows = ["text", "label"], [*map(list, zip(TEXTS, ONE, strict=True))]
    sheet = [["Export"], [], header, ["two\nlines", "late"], [], header, ["no label"], *rows]
    for path in (write(tmp_path, {"a.csv": as_csv(sheet)}), workbook(tmp_path / "a.xlsx", A=sheet)):
        origins = load(path).train.origins
        assert [(x.file, x.row) for x in origins] == [(path.name, n) for n in (4, *range(8, 16))]
    lines = '{"text": "a", "label": 1}\n\n{"text": "b", "label": 2}'
    assert [x.row for x in load(write(tmp_path, {"a.jsonl": lines})).train.origins] == [1, 3]


def test_several_sources_are_one_data_set_whatever_their_formats(tmp_path, table):
    sources = [
        table("id,said,team", range(8), TEXTS, ONE),
        table("team,said", ["Bill"], ["one more"], name="b.csv"),
        write(tmp_path, {"c.yml": "login: [locked out, no code]\nlate: [still waiting]"}),
        write(tmp_path, {"d/train.csv": "text,label\nd,late", "d/test.csv": "text,label\ne,bill"}),
    ]
    data = load([*sources[:3], sources[3].parent, sources[0]], ReadOptions("said", "team"))
    assert data.train.labels == [*ONE, "bill", "login", "login", "late", "late"]
    assert data.test == Rows(["e"], ["bill"])


def test_a_table_beside_a_treebank_is_learned_too(tmp_path, table):
    trees = write(tmp_path, {"trees.txt": "(3 (2 a) (4 gem))\n(1 (2 a) (0 mess))"})
    data = load([trees, table("text,label", ["so good"], ["Positive"])])
    assert (data.train.texts, data.phrases) == (["a gem", "a mess", "so good"], {})


@seeded
@given(st.lists(st.text("'=+-@ a1\t", min_size=1).filter(str.strip), min_size=1, max_size=5))
def test_a_filled_in_suggestion_is_read_back_whatever_the_options(tmp_path, texts):
    own = write(tmp_path, {"own.txt": "a+b@déjà vu\n@fine\n".encode("cp1252")})
    rows = [[escaped(text), "a|b", "b", 1] for text in texts] + [["not done", "", "b", 2]]
    content = as_csv([["text", "label", "predicted_label", "group"], *rows], delimiter=";")
    filled = write(tmp_path, {"label_me.csv": content.encode("utf-8-sig")})
    options = ReadOptions("2", "1", False, "@", "cp1252", False, "+")
    data = load([own, filled], options)
    assert load([filled, own], options).train.counts() == data.train.counts()
    assert data.train.texts == ["déjà vu", "fine", *map(str.strip, texts)]
    assert data.train.labels == [("a", "b"), (), *[("a", "b")] * len(texts)]
    assert data.skipped == {"no label": 1}


@pytest.mark.parametrize(
    "names",
    [
        [
            "train-00000-of-00002-0a1f.csv",
            "train-00001-of-00002-9bc2.csv",
            "test-00000-of-00001.csv",
        ],
        ["data/train-00000-of-00002.csv", "data/train-00001-of-00002.csv", "data/test.csv"],
        ["en/train/0000.csv", "en/train/0001.csv", "en/test/0000.csv"],
        ["train/may.csv", "train/october.csv", "test/june.csv"],
        ["shop_train1.csv", "shop_train2.csv", "shop_test.csv"],
    ],
)
def test_a_part_may_be_in_several_files(tmp_path, names):
    rows = {name: f"text,label\ntext {i},{ONE[i]}" for i, name in enumerate(names)}
    write(tmp_path, rows | {"README.md": "# Data"})
    data = load(tmp_path)
    assert (data.train.texts, data.test.texts) == (["text 0", "text 1"], ["text 2"])
    assert load_texts(tmp_path) == ["text 0", "text 1", "text 2"]
    assert calibration_texts(tmp_path, ReadOptions()) == ["text 2"]


def test_a_missing_shard_is_refused(tmp_path):
    write(tmp_path, {"train-00000-of-00002.csv": "text,label\na,b"})
    with pytest.raises(SkimError, match="names say 2"):
        load(tmp_path)
