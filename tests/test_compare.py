"""`compare` gives a verdict only where its rows support one."""

import json
import shutil
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from click.testing import CliRunner
from conftest import MULTILABEL, RELEASED, save_csv, toy_rows, verb
from folders import unpacked

from keras_skim import Cascade
from keras_skim.data.rows import Rows
from keras_skim.data.sources import STARTER, load
from keras_skim.metrics.intervals import difference_interval, share_interval
from keras_skim.readers.protocol import ReaderUnavailableError
from keras_skim.report.comparison import compare

ROWS = load(STARTER).train.take(range(0, 3000, 10))
TRUTH = {text.rstrip("?"): label for text, label in zip(ROWS.texts, ROWS.labels, strict=True)}
OPPOSITE = {"positive": "negative", "negative": "positive"}


@pytest.fixture(scope="module")
def good():
    return Cascade.load(RELEASED, reader=lambda xs: [{TRUTH[x.rstrip("?")]: 0.99} for x in xs])


@pytest.fixture(scope="module")
def bad():
    return Cascade.load(
        RELEASED, reader=lambda xs: [{OPPOSITE[TRUTH[x.rstrip("?")]]: 0.99} for x in xs]
    )


def test_it_says_to_ship_the_better_model_and_lists_what_changed(good, bad):
    figures = compare(bad, good, ROWS, unseen=True)
    old, new = (
        [r.label for r in model.predict(ROWS.texts)] == np.array(ROWS.labels)
        for model in (bad, good)
    )
    assert figures["difference"] == pytest.approx(new.mean() - old.mean())
    assert 0 < figures["interval"][0] < figures["difference"] < figures["interval"][1]
    assert (figures["ship"], figures["warnings"]) == (True, [])
    assert {x["text"] for x in figures["changed"]} == set(np.array(ROWS.texts)[new & ~old])
    backwards = compare(good, bad, ROWS)
    assert (backwards["ship"], len(backwards["worse_labels"])) == (False, 2)


def test_it_does_not_say_to_ship_a_model_that_may_have_learned_the_rows(good, bad):
    figures = compare(bad, good, ROWS)
    assert (figures["ship"], "--unseen" in figures["verdict"]) == (None, True)


def test_copies_and_near_copies_of_a_few_rows_give_no_verdict(good, bad):
    fixed = {x["text"] for x in compare(bad, good, ROWS)["changed"]}
    few = ROWS.take([n for n, text in enumerate(ROWS.texts) if text in fixed][:4])
    copies = Rows([text + "?" * n for n in range(10) for text in few.texts], [*few.labels] * 10)
    for rows in (few, few.take([0, 1, 2, 3] * 10), copies):
        figures = compare(bad, good, rows, unseen=True)
        assert figures["difference"] > 0.25  # Clear, if these were 40 independent rows.
        assert (figures["ship"], figures["effective_rows"]) == (None, 4)


def test_a_reader_that_fails_gives_no_verdict_either_way(bad, monkeypatch):
    def fail(*_):
        raise ReaderUnavailableError(np.zeros((0, 2), np.float32))

    monkeypatch.setattr((down := Cascade.load(RELEASED)).reader, "assess", fail)
    for pair in ((bad, down), (down, bad)):
        figures = compare(*pair, ROWS, unseen=True)
        assert figures["ship"] is None
        assert "reader gave no answer" in figures["verdict"]


def test_rows_that_a_model_learned_from_are_left_out_with_their_near_copies(tmp_path):
    folder = unpacked("0.4.0-unknown", tmp_path)
    wrong = Cascade.load(folder, reader=lambda texts: [{"question": 0.99}] * len(texts))
    learned = Rows(*toy_rows(100))
    figures = compare(wrong, Cascade.load(folder), learned)
    assert (figures["ship"], "trained or tuned on every one" in figures["verdict"]) == (None, True)
    variants = Rows([f"{text}!!" for text in learned.texts], learned.labels)
    fresh = Rows(ROWS.texts[:20], ["praise"] * 19 + ["no such label"])
    figures = compare(wrong, wrong, learned + variants + fresh)
    assert figures["rows"] == 20
    assert [line.split()[0] for line in figures["warnings"]] == ["Left", "Counted"]


def test_do_not_ship_exits_with_one(tmp_path, released):
    weak = shutil.copytree(RELEASED, tmp_path / "weak")
    assert verb("calibrate", weak, "--threshold=2").returncode == 0
    texts = [text.replace('"', "") for text in ROWS.texts]
    table = save_csv(tmp_path / "new.csv", texts, [r.label for r in released.predict(texts)])
    worse = verb("compare", RELEASED, weak, table)
    assert (worse.returncode, worse.stdout[:15]) == (1, "Do not ship NEW")
    better = verb("compare", weak, RELEASED, table, "--json", "--unseen")
    assert (better.returncode, json.loads(better.stdout)["ship"]) == (0, True)


def test_intervals_cover_the_truth_when_rows_come_in_copies():
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        groups = np.repeat(np.arange(80), rng.geometric(0.25, 80))
        first, second = ((rng.random(80) < share)[groups] for share in (0.8, 0.7))
        ends = share_interval(first, groups), difference_interval(first, second, groups)
        covered.append([a <= x <= b for x, (a, b) in zip((0.8, 0.1), ends, strict=True)])
    assert (np.mean(covered, 0) > 0.925).all()
    assert (np.mean(covered, 0) < 0.985).all()


def test_a_model_of_a_log_is_evaluated_compared_and_calibrated_in_terms_of_agreement(tmp_path):
    cascade = Cascade.load(MULTILABEL)
    info = replace(cascade.info, settings=cascade.info.settings | {"from_log": True})
    logged = Cascade.from_files(replace(cascade.files, info=info))
    logged.save(folder := tmp_path / "model")
    texts = [text.replace('"', "") for text in ROWS.texts[:60]]
    table = save_csv(tmp_path / "new.csv", texts, logged.labels[:2] * 30)
    target = f"--recall={logged.labels[0]}=0"
    for name, *arguments in (
        ["evaluate", folder, table, "--json"],
        ["compare", folder, folder, table, "--json"],
        ["compare", folder, folder, table],
        ["calibrate", folder, table, "--unseen", target, "--max-loss=0.2"],
    ):
        command = getattr(import_module(f"keras_skim.{name}"), name)
        said = CliRunner().invoke(command, [*map(str, arguments)], catch_exceptions=False).output
        assert "agreement" in said.replace(str(tmp_path), "")
        assert "accura" not in said
