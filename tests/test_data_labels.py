"""Label cells: several labels in one, and several spellings of one."""

import json

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from keras_skim.data.read_options import ReadOptions
from keras_skim.data.rows import names_of
from keras_skim.data.sources import from_columns, load
from keras_skim.describe import describe
from keras_skim.errors import SkimError


def table(folder, cells):
    quoted = (cell.replace('"', '""') for cell in cells)
    rows = "".join(f'text {i},"{cell}"\n' for i, cell in enumerate(quoted))
    (path := folder / "labels.csv").write_text(f"text,label\n{rows}", "utf-8")
    return path


def labels(folder, cells, **options):
    return [*map(names_of, load(table(folder, cells), ReadOptions(**options)).train.labels)]


@given(
    rows=st.lists(
        st.lists(st.sampled_from(["late", "it's bad", "a, b", "好"]), min_size=1, unique=True),
        min_size=1,
    ),
    spell=st.sampled_from([repr, json.dumps, lambda x: repr(tuple(x))]),
)
def test_a_written_list_of_labels_reads_back(tmp_path_factory, rows, spell):
    assert labels(tmp_path_factory.getbasetemp(), map(spell, rows)) == list(map(tuple, rows))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["['a' 'b']", "['b']"], [("a", "b"), ("b",)]),
        (["[a, b]", "[b]"], [("a", "b"), ("b",)]),
        (['{"choices":["a","b"]}', "b"], [("a", "b"), ("b",)]),
        (["__label__a __label__b", "__label__b"], [("a", "b"), ("b",)]),
        (["[1, 0, 1]", "[0, 1, 0]"], [("0", "2"), ("1",)]),
        (["[1. 0. 1.]", "[0. 1. 0.]"], [("0", "2"), ("1",)]),
        (["[3, 7]", "[1]"], [("3", "7"), ("1",)]),
    ],
)
def test_lists_and_vectors_give_each_label_and_never_a_class(tmp_path, cells, expected):
    assert labels(tmp_path, cells) == expected
    assert load(table(tmp_path, cells)).train.multilabel


@pytest.mark.parametrize("mark", [",", ", ", "|", ";", " ", "/", "#"])
def test_joined_labels_are_refused_until_the_separator_is_named(tmp_path, mark):
    cells = ["a", "b", f"a{mark}b"]
    with pytest.raises(SkimError, match="--label-separator"):
        labels(tmp_path, cells)
    assert labels(tmp_path, cells, label_separator=mark) == [("a",), ("b",), ("a", "b")]
    assert labels(tmp_path, cells, label_separator="none") == [(cell,) for cell in cells]


@pytest.mark.parametrize("cells", [["a|x", "b|y"], ["bad", "bad, late"], ["1 0 1", "0 1 1"]])
def test_labels_that_never_stand_alone_are_still_seen_as_joined(tmp_path, cells):
    with pytest.raises(SkimError, match="--label-separator"):
        labels(tmp_path, cells)


def test_names_with_marks_in_them_need_no_option(tmp_path):
    cells = ["Sci/Tech", "very good", "good", "Food, drink", "C#", "C++", "R&D", "[other]"]
    assert labels(tmp_path, cells) == [(cell,) for cell in cells]


@pytest.mark.parametrize("cell", ['[[0, 3, "ORG"]]', "[0.2, 0.8]", '[{"start": 0, "label": "a"}]'])
def test_spans_and_scores_are_no_classes(tmp_path, cell):
    with pytest.raises(SkimError, match="spans, scores or objects"):
        labels(tmp_path, [cell, cell])


def test_a_whole_number_and_its_float_are_one_label(tmp_path):
    assert load(table(tmp_path, ["0", "1.0", "1.0", "1", "0.0"])).train.labels == list("01110")


def test_a_label_takes_its_commonest_spelling(tmp_path):
    data = load(table(tmp_path, ["Spam", " spam ", "spam", "SPAM", "Café", "Cafe\u0301", "Café"]))
    assert data.train.labels == ["spam"] * 4 + ["Café"] * 3
    assert "'spam' is also spelled 'SPAM', 'Spam'" in " ".join(data.notes)


def test_labels_that_differ_in_case_can_be_kept_apart(tmp_path):
    path = table(tmp_path, ["IT", "it", "it"])
    assert "--keep-label-case" in load(path).notes[-1]
    assert load(path, ReadOptions(keep_label_case=True)).train.labels == ["IT", "it", "it"]


def test_a_label_on_one_row_is_pointed_out(tmp_path):
    assert load(table(tmp_path, ["good"] * 4 + ["good."])).notes[-1].endswith("mistakes: 'good.'.")


def test_lists_of_labels_in_memory_may_hold_several_or_none():
    rows = from_columns(["one", "two", "three"], [["a", "b"], ("b",), []]).train
    assert rows.truth(["a", "b"]).tolist() == [[True, True], [False, True], [False, False]]


def test_describe_counts_each_label_of_a_row(tmp_path):
    path = table(tmp_path, ["a|b", "a", ""])
    done = CliRunner().invoke(describe, [str(path), "--json", "--label-separator", "|"])
    summary = json.loads(done.stdout)
    assert (summary["rows"], summary["multi_label_rows"], summary["skipped"]) == (3, 1, 0)
    assert summary["labels"] == {"a": 2, "b": 1}
