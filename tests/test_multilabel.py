"""Several labels a text, or none."""

import csv
import json
import shutil

import numpy as np
import pytest
from checkpoints import save_checkpoint
from conftest import MEANING, MULTILABEL, report_of, same, toy_rows, verb
from folders import new_rows, unpacked
from hypothesis import given
from hypothesis import strategies as st
from servers import serving

import keras_skim
from keras_skim import Cascade
from keras_skim.policy.task import MULTI_LABEL, SINGLE_LABEL

TEXTS = [
    "I was charged twice, and the app is slow.",
    "Hello, I have a question.",
    "",
    "My password is slow",
]


def meanings(texts):
    return [
        sorted({MEANING[w] for w in text.replace(".", "").split() if w in MEANING})
        for text in texts
    ]


@pytest.fixture(scope="module")
def topics():
    return Cascade.load(MULTILABEL)


@given(st.integers(0, 999), st.sampled_from([SINGLE_LABEL, MULTI_LABEL]))
def test_a_label_is_chosen_where_its_margin_is_above_zero_and_scores_give_their_logits_back(
    seed, task
):
    logits, offsets = np.random.default_rng(seed).normal(0, 3, (9, 4)), [1, 0, -2, 0.5]
    scores, chosen, _ = task.decide(logits, offsets)
    assert (chosen == (task.margins(logits + offsets) > 0)).all()
    assert task.decide(task.logits_from_scores(scores, offsets), offsets)[0] == pytest.approx(
        scores
    )


def test_a_result_lists_its_labels_likeliest_first_alone_and_in_a_list(topics):
    two, none, unknown, _ = results = topics.predict(TEXTS, scores=True)
    assert (sorted(two.labels), none.labels, unknown.labels) == (
        ["billing", "speed"],
        [],
        ["other"],
    )
    assert two.scores[two.label] == two.confidence >= two.scores[two.labels[1]]
    assert (none.label, none.confidence) == ("", pytest.approx(1 - max(none.scores.values())))
    assert topics.predict_proba(TEXTS).tolist() == [list(r.scores.values()) for r in results]
    assert same([topics.predict([text])[0] for text in TEXTS], topics.predict(TEXTS))


def test_the_gate_fires_when_any_label_is_in_doubt(topics):
    sure, doubtful = topics.predict(
        ["The app is slow.", "The app is slow, and I forgot"], "skim", scores=True
    )
    assert doubtful.scores["speed"] > 0.9 > doubtful.scores["login"] > 0.1
    assert sure.gate < topics.skim.threshold < doubtful.gate


def test_only_a_multi_label_file_has_the_version_that_earlier_clients_refuse(topics, released):
    assert [model.skim.info["format_version"] for model in (topics, released)] == [2, 1]


def test_a_server_gives_the_same_lists(topics):
    with serving(model=MULTILABEL) as served, Cascade.load(MULTILABEL, served.url) as client:
        for scores in (False, True):
            assert same(*(c.predict(TEXTS, "reader", scores=scores) for c in (client, topics)))
        assert served.http.get("/v1/model").json()["multilabel"]


def test_a_table_joins_the_labels_and_can_have_their_scores(topics, tmp_path, own_cache):
    (tmp_path / "in.txt").write_text("\n".join(TEXTS[:2]))
    verb(
        "predict",
        MULTILABEL,
        "--input",
        tmp_path / "in.txt",
        "--output",
        tmp_path / "out.csv",
        "--scores",
    )
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [row["predicted_label"] for row in rows] == [
        "|".join(r.labels) for r in topics.predict(TEXTS[:2])
    ]
    assert float(rows[0]["predicted_score_billing"]) > 0.9


def test_evaluate_and_the_promise_count_rows_whose_labels_are_all_right(tmp_path):
    folder, texts = unpacked("0.4.0-multilabel", tmp_path / "model"), new_rows(300)[0]
    truth = [["blame", "praise"] if n < 30 else own for n, own in enumerate(meanings(texts))]
    lines = (json.dumps({"text": x, "labels": y}) for x, y in zip(texts, truth, strict=True))
    (table := tmp_path / "new.jsonl").write_text("\n".join(lines))
    figures = json.loads(verb("evaluate", folder, table, "--json").stdout)
    answers = [sorted(result.labels) for result in Cascade.load(folder).predict(texts)]
    right = np.mean([a == b for a, b in zip(answers, truth, strict=True)])
    assert figures["accuracy"]["cascade"] == pytest.approx(right)
    assert 0.8 < right < figures["micro_f1"]["cascade"] < 1
    copy = shutil.copytree(folder, tmp_path / "copy")
    assert "With 95% confidence" in verb("calibrate", copy, table, "--max-loss", "0.05").stdout


@pytest.mark.parametrize("reader", ["auto", "bilstm", "transformer", "function"])
@pytest.mark.usefixtures("tiny", "quick")
def test_every_reader_learns_lists_of_labels(reader, tmp_path):
    save_checkpoint(tmp_path)
    options = {
        "auto": {},
        "bilstm": {"vectors": "none"},
        "transformer": {"vectors": "none", "reader": tmp_path, "teacher": "none"},
        "function": {"vectors": "none", "reader": meanings},
    }[reader]
    texts, new = toy_rows(400)[0], toy_rows(100, seed=3)[0]
    cascade = keras_skim.fit(texts, meanings(texts), **options)
    answers = [sorted(result.labels) for result in cascade.predict(new)]
    assert np.mean([a == b for a, b in zip(answers, meanings(new), strict=True)]) > 0.85
    assert {len(answer) for answer in answers} == {0, 1, 2}
    assert report_of(cascade)["multilabel"]
