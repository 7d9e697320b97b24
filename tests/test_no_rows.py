"""`--labels`: a model from the labels' names and descriptions, with the real English encoder."""

import json

import numpy as np
import pytest
from conftest import toy_rows, verb

import keras_skim
from keras_skim import Cascade, SkimError
from keras_skim.data.descriptions import descriptions_of
from keras_skim.data.sources import STARTER, load

ROWS = load(STARTER).train
MEANINGS = {
    "positive": "Praise: I love it, it works",
    "negative": "A complaint: it is bad or broken",
}


def test_names_and_unlabelled_texts_give_a_model_whose_report_claims_no_accuracy(tmp_path):
    lines = (f'{label},"{meaning}"\n' for label, meaning in MEANINGS.items())
    (tmp_path / "labels.csv").write_text("label,description\n" + "".join(lines))
    (tmp_path / "texts.txt").write_text("\n".join(ROWS.texts[::8]), "utf-8")
    done = verb(
        "train",
        "--labels",
        "labels.csv",
        "--unlabelled",
        "texts.txt",
        "--synthetic",
        0,
        "--out",
        "model",
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr
    assert all(words in done.stdout for words in ("model-labelled", "agree with the model"))
    for text in (done.stdout, (tmp_path / "model/report.html").read_text("utf-8")):
        assert "accuracy" not in text.lower()
    assert "accuracy" not in json.loads((tmp_path / "model/report.json").read_bytes())
    new, cascade = ROWS.take(range(1, len(ROWS), 16)), Cascade.load(tmp_path / "model")
    for use in ("skim", "reader"):
        assert (
            np.mean([r.label for r in cascade.predict(new.texts, use)] == np.array(new.labels))
            > 0.8
        )


def test_a_described_label_needs_no_rows_beside_labels_that_have_some():
    few = ROWS.take(range(0, 600, 10))
    cascade = keras_skim.fit(
        few.texts, few.labels, descriptions={"weather": "Rain, sun or snow"}, synthetic=48
    )
    texts = ["Will it rain or snow tomorrow?", "I love this app"]
    assert [result.label for result in cascade.predict(texts, "reader")] == ["weather", "positive"]


@pytest.mark.parametrize(
    "content",
    [
        'label, description\nlate, "It came late, or never"\nbroken,\n',
        '```csv\nlabel,description\nlate,"It came late, or never"\nbroken,\n```\n',
        "label,description\nlate,It came late, or never\nbroken,\n",
        'Description;Label\r\n"It came late, or never";late\r\n;broken\r\n',
        "\ufefflabel\tdescription\n\nlate\tIt came late, or never\nbroken\t\nBroken\t",
    ],
)
def test_a_table_of_descriptions_is_read_as_people_save_it(tmp_path, content):
    (tmp_path / "labels.csv").write_bytes(content.encode())
    assert descriptions_of(tmp_path / "labels.csv") == {
        "late": "It came late, or never",
        "broken": "",
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("late,It came late\nbroken,In pieces\n", "needs a header"),
        ("label,description\nlate,One\nlate,Another\n", "two descriptions"),
        ("label,description\n,Whose is this\nlate,One\n", "has no label"),
    ],
)
def test_one_that_is_ambiguous_names_the_cause(tmp_path, content, cause):
    (tmp_path / "labels.csv").write_text(content)
    with pytest.raises(SkimError, match=cause):
        descriptions_of(tmp_path / "labels.csv")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"labels": ["one"]}, "two labels"),
        ({"max_loss": 0.02}, "labelled rows"),
        ({"escalate": 0.2}, "--unlabelled"),
        ({"vectors": "none"}, "the encoder or an LLM"),
        ({"valid": toy_rows(30)}, "--valid goes with"),
    ],
)
def test_what_needs_rows_is_refused(options, cause):
    with pytest.raises(SkimError, match=cause):
        keras_skim.fit(**{"labels": ["blame", "praise", "question"], **options})
