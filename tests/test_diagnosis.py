"""Seeing why: `explain`, `compare`, likely label errors and drift."""

import json
import shutil

import numpy as np
import pytest
from conftest import MEANING, MULTILABEL, RELEASED, report_of, save_csv, toy_rows, verb
from hypothesis import given
from hypothesis import strategies as st
from servers import EASY, HARD, TEXTS

import keras_skim
from keras_skim.data.rows import Rows
from keras_skim.policy.task import MULTI_LABEL, SINGLE_LABEL
from keras_skim.runtime.explanation import explain
from keras_skim.training.label_errors import label_errors, out_of_fold_scores


def test_the_top_word_is_the_one_that_carries_the_meaning(cascade):
    texts = [text for text in toy_rows(150, seed=4)[0] if text.startswith("The")]
    found = [explain(cascade.skim, text) for text in texts]
    assert [MEANING.get(each.words[0].word) for each in found] == [each.label for each in found]


def test_removing_the_top_word_changes_far_more_answers_than_removing_the_middle_one(released):
    changed = []
    for found in (explain(released.skim, text) for text in TEXTS[:300]):
        removed = (found.words[0].word, found.words[len(found.words) // 2].word)
        texts = [
            " ".join(w for w in found.text.split() if w.strip(".,!?") != word) for word in removed
        ]
        changed.append([result.label != found.label for result in released.predict(texts, "skim")])
    top, middle = np.mean(changed, 0)
    assert top > max(4 * middle, 0.15)


@given(st.text(st.characters(exclude_categories=()), max_size=30))
def test_any_text_is_explained_with_the_answer_that_it_gets(released, text):
    found, (result,) = explain(released.skim, text), released.predict([text], "skim")
    assert (found.label, found.escalated) == (result.label, result.gate > released.skim.threshold)
    assert all(word.word in text and np.isfinite(word.weight) for word in found.words)


def test_explain_needs_only_the_skim_file_and_says_why_a_text_is_escalated():
    lines = verb("explain", RELEASED / "skim.tflite", EASY, HARD, "qzxv\x1b[2J").stdout
    assert all(words in lines for words in ("Toward negative: ", "Kept", "in doubt", "unlike the"))
    assert "\x1b" not in lines
    done = verb("explain", MULTILABEL, "Sorry, but I forgot my password", "--json")
    assert json.loads(done.stdout)["explained"] == "login"


def with_errors(count):
    texts, labels = zip(
        *(row for row in zip(*toy_rows(2 * count), strict=True) if row[0][:2] != "So"), strict=True
    )
    changed = set(range(3, count, 20))
    other = {"blame": "praise", "praise": "question", "question": "blame"}
    return (
        list(texts[:count]),
        [other[y] if n in changed else y for n, y in enumerate(labels[:count])],
        changed,
    )


@pytest.mark.usefixtures("tiny")
def test_the_report_gives_the_row_numbers_of_labels_that_were_changed():
    texts, labels, changed = with_errors(300)
    cascade = keras_skim.fit(["", *texts], ["blame", *labels])  # A skipped row keeps its number.
    top = report_of(cascade)["label_errors"][: len(changed)]
    assert len({suspect["row"] - 2 for suspect in top} & changed) >= 0.8 * len(changed)
    assert "text" not in top[0]


def test_they_are_found_in_a_large_set_too():
    *columns, changed = with_errors(1000)
    rows, labels = Rows(*columns), ["blame", "praise", "question"]
    suspects = label_errors(
        rows, rows, out_of_fold_scores(rows, labels, SINGLE_LABEL), labels, SINGLE_LABEL
    )
    assert len(
        {suspect.origin.row - 1 for suspect in suspects[: len(changed)]} & changed
    ) >= 0.9 * len(changed)


def test_with_several_labels_a_suspect_gets_the_label_that_passes_its_own_threshold():
    truth, labels = np.arange(400) % 8, [*"abcdefgh"]
    scores = np.where(truth[:, None] == np.arange(8), 0.3, 0.02)  # No score reaches a half.
    given = [(labels[(own + (row % 50 == 0)) % 8],) for row, own in enumerate(truth)]
    rows = Rows([*map(str, range(400))], given)
    suspects = label_errors(rows, rows, scores, labels, MULTI_LABEL)
    assert {x.text: x.answer for x in suspects} == {
        str(row): [labels[truth[row]]] for row in range(0, 400, 50)
    }


def test_predict_ends_with_a_line_on_drift_only_for_texts_of_another_kind(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy")
    for texts, drifted in ((toy_rows(200, seed=5)[0], False), (TEXTS[:200], True)):
        table = save_csv(tmp_path / "in.csv", [t.replace('"', "") for t in texts], ["x"] * 200)
        done = verb("predict", copy, "--input", table)
        assert done.stderr.splitlines()[-1].startswith("Drift: ") == drifted
