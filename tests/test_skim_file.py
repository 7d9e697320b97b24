"""What the skim file does beyond its Keras model: long texts, and the table of phrases."""

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_skim import models
from keras_skim.conversion.converter import constants
from keras_skim.conversion.skim_file import convert_skim
from keras_skim.data.rows import Rows
from keras_skim.policy.familiarity import Familiarity
from keras_skim.policy.policy import UNFAMILIAR_GATE, Policy
from keras_skim.runtime.skim_file import SkimFile

LABELS, USUAL = ["a", "b", "c", "other"], 10
PHRASES = {
    "turn the lights on": "a",
    "turn on the lights": "b",
    "Don't turn on the lights!": "other",
    "die Straße": "c",
    "关灯。": "a",
    "👍": "b",
    "👎": "c",
    "bad " * 300: "b",
    **{f"set an alarm for {n // 60}:{n % 60:02}": LABELS[n % 3] for n in range(500)},
}


@pytest.fixture(scope="module", params=[False, True], ids=["one label", "several"])
def file(request):
    keras.utils.set_random_seed(0)
    tokenizer = models.Tokenizer(["good", "bad", "not"])
    embedding = keras.layers.Embedding(tokenizer.size, 8, name="embedding")
    bag = models.build_skim(tokenizer, embedding, 3, hidden=16)
    embedding.set_weights([constants(embedding)[0] * 50])
    policy = Policy(
        multilabel=request.param,
        unknown=True,
        skim_offsets=[0.5, 0, -0.5],
        skim_familiarity=Familiarity([0] * 4, 30, [-1, -1], [0, 0]),
        escalates_unfamiliar=True,
        usual_length=USUAL,
    )
    model, typicality = models.add_gate(bag, task=policy.task), np.zeros((tokenizer.size, 2))
    about, rows = {"labels": LABELS, "multilabel": request.param}, [[*PHRASES], [*PHRASES.values()]]
    return SkimFile(convert_skim(model, typicality, policy, 0, about, Rows(*rows)))


def test_beyond_the_usual_length_padding_lowers_confidence_and_then_escalates(file):
    answers = file(["good " * words for words in (USUAL, 15, 19, 21, 500)])
    usual, longer, twice, beyond, far = answers.gate
    assert usual < longer < twice < UNFAMILIAR_GATE < beyond < far
    assert answers.familiarity.min() > 0.5  # Length alone does not give the unknown label.
    assert file.alone("good " * 500)[1] == pytest.approx(far)


@pytest.mark.parametrize("spell", [str, str.upper, str.title, " {} ?! ".format, "{}\uff01".format])
def test_each_phrase_gets_its_label_on_the_device_whatever_its_case_and_ending(file, spell):
    texts = [*map(spell, PHRASES)]
    answers = file(texts)
    assert [LABELS[n] for n in np.nonzero(answers.chosen)[1]] == [*PHRASES.values()]
    assert (answers.scores == answers.chosen).all()
    assert ((answers.familiarity < 0.5) == answers.chosen[:, -1]).all()
    assert not answers.escalate.any()
    for row, text in enumerate(texts[:10]):
        assert (alone := file.alone(text))[0].tolist() == answers.scores[row].tolist()
        assert alone[1] == 0


def test_a_text_that_only_resembles_a_phrase_is_left_to_the_model(file):
    near = ["", "?", "turn the lights", "turn the lightson", "turn the lights on 👍", "关", "👍👍"]
    near += ["turn, the lights on", "set an alarm for 10:0", "set an alarm for 001", "bad " * 299]
    assert file(near).escalate.all()


@given(st.lists(st.text(max_size=20) | st.sampled_from([*PHRASES]), min_size=1, max_size=5))
def test_a_text_gets_the_same_outputs_alone_and_in_a_list(file, texts):
    answers = file(texts)
    for scores, gate, text in zip(answers.scores, answers.gate, texts, strict=True):
        alone = file.alone(text)
        assert [*alone[0], alone[1]] == pytest.approx([*scores, gate], abs=1e-4)


def test_a_text_alone_is_read_to_its_last_character_at_every_padded_length(file):
    sizes = [size for edge in range(16, 2100, 16) for size in (edge - 1, edge)]
    texts = ["good".rjust(size) for size in sizes]
    whole, cut = file(["good", "goo"]).scores
    assert whole != pytest.approx(cut, abs=1e-3)
    assert np.array([file.alone(text)[0] for text in texts]) == pytest.approx(
        np.tile(whole, (len(texts), 1)), abs=1e-5
    )
