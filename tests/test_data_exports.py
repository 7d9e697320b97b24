"""What pandas, the Hugging Face hub and annotation tools write, each read by its structure."""

import json
from pathlib import Path

import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from keras_skim.data.formats import parquet
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.rows import Rows, names_of
from keras_skim.data.sources import load, load_texts
from keras_skim.errors import SkimError

INPUTS = Path(__file__).parents[2] / "shared" / "inputs"
ROWS = Rows(
    ["It came late", "Très bon café", "It leaks, a lot", "Works well", "Too loud", "A fine lamp"],
    ["bad", "good"] * 3,
)
PAIRS = list(zip(ROWS.texts, ROWS.labels, strict=True))
RECORDS = [{"text": text, "label": label} for text, label in PAIRS]


def save(folder, value, lines=False):
    path = folder / ("rows.jsonl" if lines else "rows.json")
    path.write_text("\n".join(map(json.dumps, value)) if lines else json.dumps(value))
    return path


def choice(*labels, name="mood", **fields):
    return {"result": [{"from_name": name, "value": {"choices": list(labels)}}], **fields}


def task(text, *annotations, upload="shop.csv"):
    return {
        "id": 1,
        "file_upload": upload,
        "data": {"text": text},
        "annotations": list(annotations),
        "predictions": [choice("a guess")],
    }


def cats(label):
    return {"bad": float(label == "bad"), "good": float(label == "good")}


@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table", "values"])
@pytest.mark.parametrize(
    ("names", "index"),
    [(["text", "label"], None), (["said", "verdict"], list("fedcba")), (None, None)],
)
def test_every_orientation_of_pandas_json_gives_the_rows(tmp_path, orient, names, index):
    pd.DataFrame(PAIRS, index, names).to_json(path := tmp_path / "a.json", orient=orient)
    assert load(path).train == ROWS
    assert load_texts(path) == ROWS.texts


RECORD_OF = {
    "Label Studio": lambda x, y: task(x, choice(y), upload=f"{y}.csv"),
    "Label Studio, JSON-MIN": lambda x, y: {
        "text": x,
        "mood": y,
        "annotator": len(y),
        "annotation_id": len(x),
    },
    "Prodigy, binary": lambda x, y: {"text": x, "label": y, "answer": "accept"},
    "Prodigy, choice": lambda x, y: {
        "text": x,
        "options": [{"id": "bad", "text": "Bad"}, {"id": "good", "text": "Good"}],
        "accept": [y],
        "answer": "accept",
    },
    "doccano": lambda x, y: {"id": len(x), "text": x, "label": [y], "Comments": []},
    "doccano, data": lambda x, y: {"id": len(x), "data": x, "label": [y]},
    "doccano, annotations": lambda x, y: {
        "text": x,
        "annotations": [{"label": y, "user": 1}],
        "annotation_approver": None,
    },
    "spaCy": lambda x, y: {"text": x, "cats": cats(y)},
    "spaCy, pairs": lambda x, y: [x, {"cats": cats(y)}],
}


@pytest.mark.parametrize("lines", [False, True])
@pytest.mark.parametrize("tool", RECORD_OF)
def test_a_tools_records_give_the_chosen_labels(tmp_path, tool, lines):
    path = save(tmp_path, [RECORD_OF[tool](*pair) for pair in PAIRS], lines)
    assert load(path).train == ROWS
    assert load_texts(path) == ROWS.texts


def test_spacys_training_format_gives_a_row_a_paragraph(tmp_path):
    paragraphs = [
        {"raw": x, "sentences": [], "cats": [{"label": k, "value": v} for k, v in cats(y).items()]}
        for x, y in PAIRS
    ]
    assert load(save(tmp_path, [{"id": 0, "paragraphs": paragraphs}])).train == ROWS


def test_a_label_that_prodigy_rejected_is_no_label(tmp_path):
    answers = ["accept", "accept", "reject", "reject", "ignore", "accept"]
    records = [record | {"answer": a} for record, a in zip(RECORDS, answers, strict=True)]
    data = load(path := save(tmp_path, records, lines=True))
    assert data.train == ROWS.take([0, 1, 5])
    assert data.skipped == {"rejected in Prodigy": 2, "ignored in Prodigy": 1}
    assert load_texts(path) == ROWS.texts


@pytest.mark.parametrize(
    "record",
    [
        lambda x, bad: {"text": x, "label": "bad", "answer": "accept" if bad else "reject"},
        lambda x, bad: {"text": x, "cats": {"bad": float(bad)}},
        lambda x, bad: {"text": x, "cats": {"bad": bad}},
        lambda x, bad: task(x, choice("bad") if bad else {"result": []}),
    ],
    ids=["Prodigy", "spaCy", "spaCy, true or false", "Label Studio"],
)
def test_with_one_label_the_rows_without_it_are_the_other_class(tmp_path, record):
    path = save(tmp_path, [record(text, label == "bad") for text, label in PAIRS], lines=True)
    assert load(path).train == Rows(ROWS.texts, ["bad", "not_bad"] * 3)


def test_an_example_that_nobody_annotated_in_doccano_is_no_negative(tmp_path):
    labels = [["a", "b"], ["a"], []]
    records = [
        {"id": i, "text": f"t {i}", "label": x, "Comments": []} for i, x in enumerate(labels)
    ]
    data = load(save(tmp_path, records, lines=True))
    assert (data.train.labels, data.skipped) == (
        [("a", "b"), ("a",)],
        {"not annotated in doccano": 1},
    )


def test_nothing_ticked_in_label_studio_is_none_but_a_task_not_done_is_skipped(tmp_path):
    tasks = [
        task("both", choice("a", "b")),
        task("neither", {"result": []}),
        task("cancelled", {"result": [], "was_cancelled": True}),
        task("not done"),
    ]
    data = load(save(tmp_path, tasks))
    assert (data.train, data.skipped) == (
        Rows(["both", "neither"], [("a", "b"), ()]),
        {"no label": 2},
    )


def test_label_studios_csv_gives_a_row_a_task_and_not_one_an_annotator(tmp_path):
    both, again = (json.dumps({"choices": [*order]}) for order in ("ab", "ba"))
    rows = [(1, "agreed", both), (1, "agreed", again), (2, "disputed", "a"), (2, "disputed", "b")]
    frame = pd.DataFrame([*rows, (3, "neither", "")], columns=["id", "text", "label"])
    frame.assign(annotator=[1, 2, 1, 2, 1], annotation_id=range(5)).to_csv(
        path := tmp_path / "a.csv"
    )
    data = load(path)
    assert data.train == Rows(["agreed", "neither"], [("a", "b"), ()])
    assert data.skipped == {"annotators disagree": 1, "another annotation of the same task": 2}


def test_label_studio_takes_the_ground_truth_or_what_all_agree_on(tmp_path):
    tasks = [
        task("agreed", choice("a"), choice("a"), choice("b", was_cancelled=True)),
        task("settled", choice("a"), choice("b", ground_truth=True)),
        task("disputed", choice("a"), choice("b")),
        task("not done yet"),
    ]
    data = load(save(tmp_path, tasks))
    assert data.train == Rows(["agreed", "settled"], ["a", "b"])
    assert data.skipped == {"annotators disagree": 1, "no label": 1}


def test_label_studio_with_two_questions_needs_the_users_choice(tmp_path):
    tasks = [task(x, choice(y), choice("toys", name="topic")) for x, y in PAIRS]
    with pytest.raises(SkimError, match="--label-column"):
        load(path := save(tmp_path, tasks))
    assert load(path, ReadOptions(label_column="mood")).train == ROWS


@pytest.mark.parametrize(
    ("value", "label"), [({"taxonomy": [["Toys", "Kites"]]}, "Toys > Kites"), ({"rating": 4}, "4")]
)
def test_a_taxonomy_or_a_rating_is_one_label(tmp_path, value, label):
    tasks = [task("It flies", {"result": [{"from_name": "kind", "value": value}]})]
    assert load(save(tmp_path, tasks)).train.labels == [label]


def test_a_pandas_series_gives_its_texts(tmp_path):
    pd.Series(ROWS.texts).to_json(tmp_path / "a.json")
    assert load_texts(tmp_path / "a.json") == ROWS.texts


def test_label_studios_upload_is_never_the_label(tmp_path):
    tasks = [{"data": {"text": x}, "file_upload": f"{y}.csv"} for x, y in PAIRS]
    with pytest.raises(SkimError, match="no annotations"):
        load(save(tmp_path, tasks))


def test_doccanos_csv_joins_labels_with_a_hash(tmp_path):
    (path := tmp_path / "all.csv").write_text("id,text,label,Comments\n1,one,a#b,\n2,two,C#,\n")
    assert [*map(names_of, load(path).train.labels)] == [("a", "b"), ("C#",)]


@pytest.mark.parametrize(
    "document",
    [
        {"version": 1, "data": RECORDS},
        {"message": "ok", "data": RECORDS},
        {"text": ROWS.texts, "label": ROWS.labels},
        {"text": dict(enumerate(ROWS.texts)), "label": dict(enumerate(ROWS.labels)), "n": {0: 1}},
        {f"id-{i}": record for i, record in enumerate(RECORDS)},
    ],
)
def test_json_with_one_plain_reading_is_read(tmp_path, document):
    assert load(save(tmp_path, document)).train == ROWS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", json.dumps({"train": PAIRS, "test": PAIRS[:2]}), "each key as a file"),
        ("a.txt", "\n".join(map(repr, RECORDS)), "not valid JSON"),
        ("a.md", "## intent:greet\n- hi\n", "rasa data convert"),
        ("a.parquet", "PAR1\x15 cut short", "damaged Parquet"),
    ],
)
def test_anything_else_is_refused_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content, "utf-8")
    for read in (load, load_texts):
        with pytest.raises(SkimError, match=cause):
            read(tmp_path / name)


KEYS = "text label data annotations result value choices cats answer accept columns paragraphs 0"
WORDS = st.sampled_from(KEYS.split())
VALUES = st.recursive(
    st.none() | st.integers(-1, 2) | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)


@given(st.lists(VALUES, min_size=1, max_size=3), st.booleans())
@example([{}], True)
@example([{"text": "a", "answer": "accept", "accept": {}}], False)
def test_any_json_gives_strings_or_a_skim_error(tmp_path_factory, values, lines):
    path = save(tmp_path_factory.getbasetemp(), values if lines else values[0], lines)
    for read in (lambda path: [*load(path).train.counts()], load_texts):
        try:
            cells = read(path)
        except SkimError as error:
            cells = [] if path.name in str(error) else [error]
        assert all(isinstance(cell, str) for cell in cells)


def test_parquet_is_read_in_parts_and_keeps_its_order(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_TABLE_BYTES", 1000)
    frame = pd.DataFrame(RECORDS * 200, index=range(1200, 0, -1)).astype({"label": "category"})
    frame.to_parquet(path := tmp_path / "train.parquet", row_group_size=500)
    assert load(path).train == Rows(ROWS.texts * 200, ROWS.labels * 200)
    assert load_texts(path) == ROWS.texts * 200


def test_parquet_from_the_hub_has_its_class_names_and_hidden_labels(tmp_path):
    features = {"coarse": {"names": ["bad", "good"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    for part, numbers in (("train", [0, 1] * 3), ("test", [-1] * 6)):
        table = pyarrow.table({"text": ROWS.texts, "coarse": numbers}, metadata=metadata)
        pyarrow.parquet.write_table(table, tmp_path / f"{part}-00000-of-00001.parquet")
    data = load(tmp_path)
    assert (data.train, data.test) == (ROWS, None)


EVEN = {"bad": 6, "good": 6}
INTENTS = {"billing": 5, "delivery": 4, "login": 3}
SAMPLES = {
    **dict.fromkeys(["intents_patterns.json", "rasa_entities.yml", "luis_app.json"], INTENTS),
    **dict.fromkeys(["dialogflow_agent", "openai_chat.jsonl", "subject_body.csv"], INTENTS),
    **dict.fromkeys(["hub_shards", "eml_folders", "argilla_records.jsonl"], INTENTS),
    **dict.fromkeys(["label_and_label_text.jsonl", "entity_markup.csv"], INTENTS),
    "rasa_nlu.yml": EVEN,
    "one_hot_columns.csv": {"billing": 7, "delivery": 5, "login": 4},
    "jira_repeated_labels.csv": {"billing": 7, "delivery": 4, "login": 5},
    "prodigy_binary.jsonl": {"COMPLAINT": 6, "not_COMPLAINT": 6},
    "missing_labels_r.csv": {"billing": 4, "delivery": 3, "login": 2},
    "conflicting_rows.csv": {"billing": 6, "delivery": 5, "login": 3},
    "prodigy_reject.jsonl": {"BAD": 4, "GOOD": 4},
    "labelstudio_choices.csv": {"bad": 7, "good": 7},
    "spacy_cats.jsonl": {"bad": 5, "good": 5, "mixed": 2},
    "float_labels.csv": {"0": 6, "1": 6},
    "multi_list.csv": {"praise": 6, "broken": 4, "late": 3},
    "fasttext_glued_labels.txt": EVEN | {"late": 2},
    "twitter_dates.csv": {"0": 6, "4": 6},
    "quoted_lines.csv": {"yes": 2, "no": 2},
    "far.xlsx": {"a": 5, "b": 5},
    "wideempty.xlsx": {"a": 5, "b": 5},
    **dict.fromkeys(["labelstudio_full.json", "labelstudio_two_uploads.json"], EVEN),
    **dict.fromkeys(["pandas_default.json", "train.parquet", "wrapped.json", "bom_rows.tsv"], EVEN),
    **dict.fromkeys(["fasttext_glued_comma.txt", "fasttext_semicolon.csv"], EVEN),
    **dict.fromkeys(["fasttext_quoted_lines.csv", "single_quotes.csv", "labelled_tabs.txt"], EVEN),
}


@pytest.mark.skipif(not INPUTS.is_dir(), reason="The sample exports are absent.")
@pytest.mark.parametrize("name", SAMPLES)
def test_the_sample_exports_have_their_counts(name):
    rows = load(INPUTS / name).train
    assert rows.counts() == SAMPLES[name]
    assert set(rows.texts) <= set(load_texts(INPUTS / name))
