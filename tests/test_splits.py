import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_skim import SkimError
from keras_skim.data.rows import DataSet, Rows
from keras_skim.data.sources import STARTER, load
from keras_skim.data.splits import NO_FOLD, by_folds, by_holdout, split
from keras_skim.training.loop.batches import bucketed
from keras_skim.training.prepare.unlabelled import without_overlap


def rows(prefix="text", **counts):
    labels = [label for label, count in counts.items() for _ in range(count)]
    return Rows([f"{prefix} {number}" for number in range(len(labels))], labels)


def test_splits_are_stratified_and_ignore_the_order_of_the_file():
    data = rows(a=1600, b=300, c=100)
    parts, flipped = (split(DataSet(r), 1) for r in (data, data.take(range(1999, -1, -1))))
    for part in (parts.valid, parts.test):
        assert Counter(part.labels) == pytest.approx({"a": 160, "b": 30, "c": 10}, abs=1)
    assert parts == flipped
    assert parts.test != split(DataSet(data), 2).test


@given(st.lists(st.integers(0, 99), max_size=150), st.integers(0, 99))
def test_every_row_lands_once_and_copies_land_together(copied, seed):
    data = rows(a=60, b=40)
    data += Rows([f" TEXT  {n}" for n in copied], ["a"] * len(copied))
    parts = split(DataSet(data), seed, promise_rows=5)
    pieces = (parts.train, parts.valid, parts.test, parts.promise)
    assert sorted(text for piece in pieces for text in piece.texts) == sorted(data.texts)
    assert sum(len({text.split()[1] for text in piece.texts}) for piece in pieces) == 100


def test_training_rows_that_are_also_test_rows_are_left_out_with_a_note():
    parts = split(DataSet(rows(a=50, b=50), test=Rows(["Text 3", "new"], [" A", "b"])), 0)
    assert "text 3" not in parts.train.texts + parts.valid.texts
    assert parts.test == Rows(["Text 3", "new"], ["a", "b"])
    assert "Left out 1 training rows" in parts.notes[0]


def test_a_label_with_two_rows_is_trained_on_and_named():
    for seed in range(20):
        parts = split(DataSet(rows(a=14, b=14, rare=2)), seed)
        assert "rare" in parts.train.labels
        assert any("'rare'" in note for note in parts.notes)


def test_a_validation_file_that_lacks_a_label_shifts_no_ids():
    parts = split(DataSet(rows(a=30, b=30, c=30), valid=rows("other", c=5)), 0)
    assert parts.valid.truth(parts.labels).tolist() == [2] * 5


@pytest.mark.parametrize(
    ("data", "promise_rows", "cause"),
    [
        (DataSet(rows(a=50)), 0, "only 'a'"),
        (DataSet(rows(a=5, b=5)), 0, "at least 20 rows"),
        (DataSet(rows(**{f"l{n}": 1 for n in range(40)})), 0, "40 different labels"),
        (DataSet(Rows(["x", "y"] * 20, ["a", "b"] * 20)), 0, "Too few different texts"),
        (DataSet(rows(a=30, b=30), test=rows("other", z=3)), 0, "never saw: 'z'"),
        (DataSet(rows(a=30, b=30), test=rows(a=30, b=30)), 0, "also a validation or test text"),
        (DataSet(rows(a=100, b=100)), 160, "at least 160 rows"),
    ],
)
def test_data_that_cannot_be_split_names_the_cause(data, promise_rows, cause):
    with pytest.raises(SkimError, match=cause):
        split(data, 0, promise_rows)


def test_a_treebank_is_split_by_sentence_and_no_phrase_is_on_both_sides():
    train = rows(a=50, b=50)
    phrases = {
        text: Rows([text, f"part of {text}", "common", "held 0"], [label, label, "a", "a"])
        for text, label in zip(train.texts, train.labels, strict=True)
    }
    parts = split(DataSet(train, rows("held", a=3), rows("test", b=3), phrases), 0)
    kept, held = parts.hold_out_examples(0.2, 0)
    assert (len(kept), len(held)) == (161, 40)
    assert sorted((kept + held).texts) == sorted(parts.examples().texts)
    assert all(f"part of {text}" in held.texts for text in held.texts if text.startswith("text"))
    assert "held 0" not in parts.examples().texts


SENTENCES = load(STARTER).train


@pytest.mark.parametrize("splitter", [by_folds, by_holdout])
def test_near_copies_are_held_out_together_and_counted(splitter):
    plain = SENTENCES.take(n for n in range(0, 3000, 20) if len(SENTENCES.texts[n]) > 25)
    forms = ["{}", "Hi, {}", "{} Thanks", "{}!!"]
    texts = [form.format(text) for form in forms for text in plain.texts]
    parts = split(DataSet(Rows(texts, [*plain.labels] * 4)), 0, splitter=splitter)
    place = dict.fromkeys(parts.valid.texts, "valid") | dict.fromkeys(parts.test.texts, "test")
    place |= parts.fold_of
    assert len(set(place.values())) >= 2
    assert all(len({place.get(form.format(text)) for form in forms}) == 1 for text in plain.texts)
    groups = int(re.search(r"form (\d+) groups of near-copies", parts.notes[0])[1])
    assert groups == pytest.approx(len(plain), abs=2)


def test_rows_that_are_all_near_copies_still_train_and_the_note_says_what_that_means():
    texts = [
        f"this is my {word} review of the thing, number {n}"
        for n in range(9)
        for word in ("wonderfully glowing", "horribly scathing")
    ]
    parts = split(DataSet(Rows(texts, ["a", "b"] * 9)), 0, splitter=by_folds)
    assert (parts.fits, "only for more copies" in parts.notes[0]) == (6, True)


@pytest.mark.parametrize(("count", "fits"), [(2500, 6), (2501, 6), (4000, 5), (13_000, 2)])
def test_every_row_trains_at_any_size_and_larger_sets_fit_fewer_folds(count, fits):
    parts = split(DataSet(rows(a=count - 900, b=900)), 0, splitter=by_folds)
    assert (len(parts.train), parts.fits) == (count, fits)
    answered, answering = parts.answered()
    assert len(answered) >= 2450
    assert NO_FOLD not in answering


def test_ten_more_rows_move_few_rows_to_another_fold():
    before, after = (
        split(DataSet(SENTENCES.take(range(0, end, 10))), 0, splitter=by_folds).fold_of
        for end in (3000, 3100)
    )
    assert np.mean([after[text] == fold for text, fold in before.items()]) > 0.93


def test_many_labels_on_few_rows_are_accepted_where_each_row_has_several():
    labels = [tuple(f"tag{(3 * row + n) % 300}" for n in range(3)) for row in range(400)]
    assert len(split(DataSet(Rows(rows(a=400).texts, labels)), 0, splitter=by_folds).labels) == 300


def test_an_epoch_has_each_text_once_in_batches_of_similar_length():
    lengths = np.random.default_rng(0).integers(0, 200, 1000)
    batches, steps = bucketed([np.ones(n, np.int32) for n in lengths], np.arange(1000), 32, seed=0)
    drawn = list(batches.take(2 * steps).as_numpy_iterator())
    first, second = (
        np.concatenate([rows for _, rows in e]) for e in (drawn[:steps], drawn[steps:])
    )
    assert sorted(first) == sorted(second) == list(range(1000))
    assert (first != second).any()
    assert all((ids.sum(axis=1) == lengths[rows]).all() for ids, rows in drawn)
    assert sum(ids.size for ids, _ in drawn[:steps]) < 1.25 * lengths.sum()


@pytest.mark.parametrize(
    ("held", "other"),
    [
        ("비밀번호를 다시 찾고 싶은데 어떻게 하나요", "배송지를 바꾸고 싶은데 어떻게 하나요"),
        ("ฉันต้องการยกเลิกบัตรเครดิตของฉันที่หายไปเมื่อวานนี้ด้วย", "ฉันต้องการเปลี่ยนที่อยู่"),
        ("请问我应该怎么修改我的银行卡密码呢", "请问我应该怎么修改收货地址"),
        ("أُرِيدُ تَغْيِيرَ رَقْمِ البِطَاقَةِ الآنَ", "أُرِيدُ تَغْيِيرَ رَقْمِ الهَاتِفِ"),
    ],
)
def test_a_stock_phrase_is_no_overlap_in_any_script_but_a_quotation_is(held, other):
    held = f"{held} {held[::-1]}" if " " in held else held
    assert without_overlap([other, held, f"{other} {held}"], [held]) == [other]
