"""What the skim file, which goes to every device, may show of the training texts."""

import keras
import numpy as np
import pytest
from conftest import oracle, toy_rows

import keras_skim
from keras_skim.data.capture import Capture
from keras_skim.data.rows import Rows
from keras_skim.training.prepare.vocabulary import Vocabulary

CARD = "4539148803436467"
SECRET = f"The login is broken, says Zorblat Quexing, zorblat.quexing@vexmail.com, card {CARD}"
COPIES = [SECRET, f"{SECRET}?", f"{SECRET}??", f"Hi, {SECRET.lower()} thanks"]
PRIVATE = ("zorb", "quex", "vexm", "4539", "0343")


def shown(tokenizer):
    return [x for x in tokenizer.words + tokenizer.ngrams if any(part in x for part in PRIVATE)]


def tokenizer_of(extra, source="none"):
    texts = [*toy_rows(60)[0], *extra]
    vocabulary = Vocabulary(texts, source)
    return vocabulary.skim_tokenizer(40_000, Rows(texts, ["ab"[n % 2] for n in range(len(texts))]))


@pytest.mark.parametrize("source", ["rows", "capture", "a long text"])
def test_a_card_number_cannot_be_read_out_of_the_file(source, quick, tmp_path):
    (texts, labels), unlabelled = toy_rows(200), None
    if source == "rows":
        texts, labels = texts + COPIES * 3, labels + ["blame"] * 12
    elif source == "capture":
        Capture(tmp_path / "captured", 10**6).add(COPIES)
        unlabelled = next((tmp_path / "captured").iterdir()).rename(tmp_path / "monday.txt")
    else:
        unlabelled = [" ".join(f"{text[:-1]} for Zorblat {CARD} {text}" for text in texts[:30])]
    cascade = keras_skim.fit(texts, labels, vectors="none", reader=oracle, unlabelled=unlabelled)

    runs = cascade.skim([f"{number:04}" for number in range(10_000)])
    assert np.ptp(runs.scores, 0).max() + np.ptp(runs.familiarity) < 1e-6
    cascade.save(tmp_path / "model")
    skim = keras.saving.load_model(tmp_path / "model" / "skim.keras")
    assert shown(skim.get_layer("tokenizer")) == []


def test_a_signature_and_a_number_stay_out_though_three_different_texts_have_them():
    messages = ["Why was I charged twice in May", "Please cancel my plan", "It never rings at 7"]
    signed = [f"{text}. Regards, zorblat quexing" for text in messages]
    numbered = [f"{a} {CARD} {b}" for a, b in zip(messages, toy_rows(3, 9)[0], strict=True)]
    assert shown(tokenizer_of(signed + numbered)) == []


def test_a_word_that_opens_many_different_texts_with_one_phrase_is_kept():
    assert "where" in tokenizer_of([]).words


def test_a_number_typed_in_public_groups_gets_no_pairs():
    texts = [f"{text} 19 84 20 19" for text in toy_rows(9, seed=3)[0]]
    tokenizer = tokenizer_of(texts, "minilm")
    numbers = np.concatenate(tokenizer.tokenize(["19", "84", "20"]))
    assert not np.isin(tokenizer.pairs, numbers).all(1).any()
    assert np.isin(tokenizer.pairs, numbers).any()


@pytest.mark.parametrize("source", ["none", "minilm"])
def test_public_words_and_those_of_three_different_texts_get_rows(source):
    common = ["my flimzap arrived late", "where can I order a flimzap?", "flimzap prices are high"]
    tokenizer = tokenizer_of([*common, "Zorblat volcano", "ZORBLAT  volcano", "a zorblat"], source)
    assert ("flimzap" in tokenizer.words, "limz" in tokenizer.ngrams) == (True, True)
    assert ("volcano" in tokenizer.words) == (source == "minilm")
    assert shown(tokenizer) == []
