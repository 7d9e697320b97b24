"""Synthetic texts: the real local generator, its prompts, and what the texts may be used for."""

import json
import stat
import sys
from dataclasses import replace

import keras
import numpy as np
import pytest
from conftest import report_of, toy_rows

import keras_skim
from keras_skim.data.rows import DataSet, Rows
from keras_skim.data.sources import STARTER, load
from keras_skim.data.splits import NO_FOLD, by_folds, split
from keras_skim.generation import local
from keras_skim.generation.prompts import Prompt, prompts_for
from keras_skim.policy.answers import Scores
from keras_skim.pretrained.word_lists import common_words, languages
from keras_skim.training import settings
from keras_skim.training.distill import synthetic
from keras_skim.training.distill.negation import negated
from keras_skim.training.prepare.data import TrainingData

SENTENCES = load(STARTER).train


def folded(rows, descriptions=()):
    splits = split(DataSet(rows), 0, splitter=by_folds, described=descriptions)
    return TrainingData.of(splits, descriptions)


def test_the_generator_continues_a_list_and_its_texts_do_not_depend_on_the_cache(own_cache):
    days = Prompt("", ("Monday", "Tuesday", "Wednesday"), 0)
    prompts = [days, Prompt("", ("Where is my card?",), 0), days._replace(round=1)]
    first = local.SMOLLM(prompts, cores=2)
    assert first[0].count("Thursday") > 8
    assert len(set(first[1])) > 8

    kept = sorted((own_cache / "synthetic").iterdir(), key=lambda path: path.stat().st_size)
    if sys.platform != "win32":
        modes = {stat.S_IMODE(path.stat().st_mode) for path in [*kept, kept[0].parent]}
        assert modes == {0o600, 0o700}
    kept[-1].write_text('["cut sho')
    assert local.SMOLLM(prompts) == first


def test_a_prompt_holds_rows_of_one_fold_and_ten_more_rows_change_few_prompts():
    before, after = (folded(SENTENCES.take(range(0, end, 10))) for end in (3000, 3100))
    prompts, folds = prompts_for(before.train, before, {}, 500)
    for prompt, fold in zip(prompts, folds, strict=True):
        assert set(before.folds(prompt.examples)) == {fold}
    assert len(set(prompts)) == 500
    assert len(set(prompts_for(after.train, after, {}, 500)[0]) - set(prompts)) < 500 / 3


def test_a_label_with_no_rows_is_written_from_its_description():
    data = folded(SENTENCES.take(range(0, 3000, 100)), descriptions={"spam": "Adverts"})
    prompts = zip(*prompts_for(data.train, data, data.descriptions, 45), strict=True)
    assert {(p.examples, fold) for p, fold in prompts if p.topic == "spam: Adverts"} == {
        ((), NO_FOLD)
    }


def test_fewer_are_written_with_much_real_text_and_none_if_a_bag_of_words_is_as_good():
    def count(data):
        perfect = Scores(data.train.flags(data.labels) * 1.0)
        return synthetic._default_count(data, perfect, by_llm=False)

    few = folded(SENTENCES.take(range(0, 3000, 30)))
    more = [count(replace(few, unlabelled=["text"] * size)) for size in (0, 3000, 5000)]
    assert more[0] > more[1] > more[2] == 0
    easy = Rows(
        [f"{word} {n}" for word in ("yes", "no") for n in range(50)], ["y"] * 50 + ["n"] * 50
    )
    assert count(folded(easy)) == 0


@pytest.mark.usefixtures("tiny")
def test_they_add_no_word_and_are_in_no_figure_and_no_fold_learns_from_its_own(
    monkeypatch, tmp_path
):
    """The generator repeats its prompt, which would give the random labels away."""

    def parrot(prompts, cores):
        return [[f"{p.examples[-1]} zorblat {'now ' * n}" for n in range(16)] for p in prompts]

    monkeypatch.setattr(local, "SMOLLM", parrot)
    texts = toy_rows(200)[0]
    cascade = keras_skim.fit(
        texts, np.random.default_rng(0).choice(["a", "b"], 200), synthetic=3200
    )
    figures = report_of(cascade)
    assert cascade.info.settings["synthetic"] > 2000
    assert figures["rows"] == cascade.info.threshold_rule.rows == 200
    assert figures["accuracy"]["skim"] < 0.61
    assert len(json.loads(cascade.files.extras["seen.json"])["train"].split()) == 200
    cascade.save(tmp_path)
    tokenizer = keras.saving.load_model(tmp_path / "skim.keras").get_layer("tokenizer")
    assert not [x for x in tokenizer.words + tokenizer.ngrams if "orbl" in x]


@pytest.mark.usefixtures("tiny")
def test_training_goes_on_and_says_so_if_the_generator_cannot_be_fetched(
    monkeypatch, tmp_path, capsys
):
    monkeypatch.setattr(local, "SMOLLM", replace(local.SMOLLM, name=str(tmp_path), revision="none"))
    monkeypatch.setattr(settings, "STUDENT", replace(settings.STUDENT, steps=20))
    cascade = keras_skim.fit(*toy_rows(40), synthetic=100)
    assert "Training goes on without synthetic texts" in capsys.readouterr().err
    assert cascade.info.settings["synthetic"] == 0


def test_each_language_of_the_rows_gets_its_share_of_the_public_words():
    texts = ["Где мой заказ и что с ним?"] * 7 + ["Wo ist meine Bestellung, und wann?"] * 3
    assert languages(texts) == {"ru": 0.7, "de": 0.3}
    assert {"деньги", "geld"} <= set(common_words(texts))


def test_negations_are_seeded_and_need_a_verb():
    made = negated(["The map is slow, and it can crash"], ["good"], 60, seed=0)
    assert made == negated(["The map is slow, and it can crash"], ["good"], 60, seed=0)
    assert {"The map is not good", "The map is good"} <= {text.strip(".") for text in made}
    assert not [text for text in made if "cann't" in text]
    assert negated(["lights off"], ["good"], 60, seed=0) == []
