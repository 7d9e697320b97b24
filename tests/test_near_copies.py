import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_skim.data.sources import STARTER, load
from keras_skim.text import near_copies
from keras_skim.text.near_copies import near_copy_groups
from keras_skim.text.words import words_of

TEXTS = [text for text in load(STARTER).train.texts if len(text) > 30][::20]


@pytest.mark.parametrize(
    "form",
    [
        lambda text: f"{text}??",
        lambda text: f"Hello team, {text.upper()} Best regards, Alex",
        lambda text: f"{text[:9]}{text[10]}{text[9]}{text[11:]} 🙏",
        lambda text: text.partition(" ")[2],
    ],
)
def test_a_text_and_another_form_of_it_are_one_group(form):
    plain, changed = np.split(near_copy_groups([*TEXTS, *map(form, TEXTS)]), 2)
    assert np.mean(plain == changed) > 0.97
    assert len(set(plain)) > 0.97 * len(TEXTS)


@given(st.lists(st.text("ab ?你", max_size=12), max_size=20), st.integers(0, 99))
def test_the_order_of_the_texts_changes_no_group(texts, seed):
    shuffled = random.Random(seed).sample(texts, len(texts))
    first, second = (dict(zip(x, near_copy_groups(x), strict=True)) for x in (texts, shuffled))
    assert first == second


def test_the_pairs_compared_grow_with_the_texts_and_not_with_their_square():
    texts = [f"please book a table for {number} people" for number in range(3000)]
    assert len(near_copies._candidates(*near_copies._weighted_runs(texts))) < 20 * len(texts)


def test_a_word_keeps_its_vowel_signs():
    assert words_of("मेरा ऑर्डर, எங்கே?") == ["मेरा", "ऑर्डर", "எங்கே"]
