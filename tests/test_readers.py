"""Hugging Face models as the reader."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import onnxruntime
import pytest
from checkpoints import PLACES, THINGS, expected_scores, save_checkpoint
from conftest import save_csv, toy_rows, verb
from huggingface_hub import hf_hub_download
from hypothesis import given
from hypothesis import strategies as st
from servers import serving

import keras_skim
from keras_skim import Cascade, SkimError
from keras_skim.conversion.transformer_file import convert_transformer
from keras_skim.models.encoder import build_encoder
from keras_skim.pretrained.checkpoint import open_checkpoint
from keras_skim.pretrained.encoders import ENGLISH, ENGLISH_MINILM
from keras_skim.readers import TransformerReader
from keras_skim.text.encoding import pad
from keras_skim.training import settings

LABELS = ["blame", "praise", "question"]
THEIRS = ["QUESTION", "Blame", "praise"]
TEXTS, ANSWERS = toy_rows(150, seed=7)


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """A cascade whose reader is a tiny encoder, fine-tuned from random weights."""
    folder = tmp_path_factory.mktemp("tuned")
    save_checkpoint(folder / "tiny-encoder")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERAS_SKIM_CACHE", str(folder / "cache"))
        longer = replace(settings.DEFAULT_ENCODER, learning_rate=4e-5, epochs=12)
        patch.setattr(settings, "DEFAULT_ENCODER", longer)
        options = {"vectors": "none", "escalate": 0.3, "gate": "threshold"}
        cascade = keras_skim.fit(*toy_rows(1500), reader=folder / "tiny-encoder", **options)
    cascade.save(folder / "model")
    shutil.rmtree(folder / "tiny-encoder")
    return folder / "model"


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta"])
def test_a_ready_classifier_answers_as_its_weights_say_with_labels_by_name(family, tmp_path):
    weights = save_checkpoint(tmp_path, family, THEIRS)
    checkpoint = open_checkpoint(str(tmp_path), LABELS)
    texts = ["The MAP is great .", "", "where is the sync menu feed ?"]
    expected = np.array([expected_scores(weights, family, t.lower().split()) for t in texts])
    model = build_encoder(checkpoint, len(LABELS))
    logits = model(pad(checkpoint.pieces.tokenize(texts)))
    assert keras.ops.softmax(logits).numpy() == pytest.approx(expected, abs=1e-4)
    content = convert_transformer(model, checkpoint.pieces, checkpoint.columns, TEXTS)
    file = TransformerReader(content, LABELS)
    assert file(texts) == pytest.approx(expected[:, [1, 2, 0]], abs=0.06)


def test_minilm_gives_the_states_of_its_published_onnx_export():
    checkpoint = open_checkpoint(ENGLISH_MINILM.name, LABELS)
    model = build_encoder(checkpoint, len(LABELS))
    (ids,) = checkpoint.pieces.tokenize(["Hello, naïve world!"])
    assert (ids - 1).tolist() == [101, 7592, 1010, 15743, 2088, 999, 102]
    theirs = ids[None].astype(np.int64) - 1
    session = onnxruntime.InferenceSession(
        hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    )
    feed = {"input_ids": theirs, "attention_mask": theirs * 0 + 1, "token_type_ids": theirs * 0}
    pooled = keras.Model(model.input, model.get_layer("pooling").output)(np.pad(ids, (0, 3))[None])
    assert pooled.numpy() == pytest.approx(session.run(None, feed)[0].mean(1), abs=1e-4)


def test_a_long_text_keeps_both_ends_and_typed_control_tokens_stay_text(tmp_path):
    save_checkpoint(tmp_path)
    long, ends, typed = open_checkpoint(str(tmp_path), LABELS).pieces.tokenize(
        ["great " + "map " * 99 + "awful", "great awful", "map [SEP] map"]
    )
    assert len(long) == PLACES
    assert [*long[:2], *long[-2:]] == ends.tolist()
    assert typed.tolist().count(ends[-1]) == 1


def test_a_fine_tuned_encoder_reads_word_order_and_its_folder_stands_alone(tuned):
    cascade = Cascade.load(tuned)
    alone = np.array(LABELS)[cascade.reader(TEXTS).argmax(1)]
    assert np.mean(alone == ANSWERS) > 0.9
    assert {result.source for result in cascade.predict(TEXTS)} == {"skim", "reader"}
    manifest = json.loads((tuned / "model.json").read_bytes())
    assert (manifest["format_version"], manifest["reader"]) == (2, "transformer")
    assert manifest["settings"]["reader"] == "tiny-encoder"
    assert cascade.skim.info["format_version"] == 1


@pytest.fixture(scope="module")
def reader(tuned):
    return Cascade.load(tuned).reader


@given(st.lists(st.sampled_from(TEXTS) | st.text(st.characters(exclude_categories=())), min_size=1))
def test_texts_that_share_a_sequence_do_not_see_each_other(reader, texts):
    alone = np.concatenate([reader([text]) for text in texts])
    assert reader(texts) == pytest.approx(alone, abs=0.02)


def test_the_server_and_the_verbs_run_a_transformer_without_tensorflow(tuned, tmp_path):
    expected = [result.label for result in Cascade.load(tuned).predict(TEXTS, "reader")]
    with serving(model=tuned) as served, Cascade.load(tuned, served.url) as remote:
        results = remote.predict(TEXTS, "reader")
        assert [(r.label, r.source) for r in results] == [(label, "reader") for label in expected]
        assert served.read(*[" ".join(THINGS * 30)] * 256).status_code == 200
        if sys.platform == "linux":
            assert "libtensorflow" not in Path(f"/proc/{served.process.pid}/maps").read_text()
    copy = shutil.copytree(tuned, tmp_path / "copy")
    data = save_csv(tmp_path / "new.csv", [f"{text} again" for text in TEXTS], ANSWERS)
    assert verb("calibrate", copy, data, "--escalate", "0.5").returncode == 0
    figures = json.loads(verb("evaluate", copy, data, "--json").stdout)
    assert figures["escalated"] == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(
    ("about", "cause"),
    [
        (
            {"labels": ["LABEL_0", "LABEL_1", "praise"]},
            "has 'LABEL_0', 'LABEL_1' and lacks 'blame'",
        ),
        ({"labels": [*LABELS, "neutral"]}, "has 'neutral'"),
        ({"labels": LABELS, "problem_type": "multi_label_classification"}, "one label of several"),
        ({"model_type": "gpt2"}, "is a gpt2 model"),
        ({"hidden_act": "relu"}, "unusual layers"),
        ({"num_attention_heads": None}, "damaged"),
    ],
)
def test_a_model_that_cannot_read_this_data_is_refused_before_training(about, cause, tmp_path):
    save_checkpoint(tmp_path, **about)
    for role in ("reader", "teacher"):
        with pytest.raises(SkimError, match=cause):
            keras_skim.fit(TEXTS, ANSWERS, vectors="none", **{role: tmp_path})


@pytest.mark.parametrize("name", ["config.json", "vocab.txt", "model.safetensors"])
def test_a_missing_or_broken_file_is_named(name, tmp_path):
    save_checkpoint(tmp_path)
    (tmp_path / name).write_text("<html>")
    with pytest.raises(SkimError, match="damaged"):
        open_checkpoint(str(tmp_path), LABELS).weights()
    (tmp_path / name).unlink()
    with pytest.raises(SkimError, match=f"has no {name}"):
        open_checkpoint(str(tmp_path), LABELS)


@pytest.mark.parametrize("first", [True, False])
def test_an_encoder_is_pooled_as_its_makers_say(first, tmp_path):
    save_checkpoint(tmp_path)
    (tmp_path / "pool").mkdir()
    (tmp_path / "pool/config.json").write_text(json.dumps({"pooling_mode_cls_token": first}))
    (tmp_path / "modules.json").write_text('[{"path": "pool", "type": "models.Pooling"}]')
    checkpoint = open_checkpoint(str(tmp_path), LABELS)
    model, ids = build_encoder(checkpoint, 3), pad(checkpoint.pieces.tokenize(TEXTS[:1]))
    parts = [model.get_layer("block_1").output, model.get_layer("logits").input, model.output]
    states, pooled, logits = (part.numpy() for part in keras.Model(model.input, parts)(ids))
    assert pooled == pytest.approx(states[:, 0] if first else states.mean(1), abs=1e-5)
    file = TransformerReader(
        convert_transformer(model, checkpoint.pieces, [0, 1, 2], TEXTS), LABELS
    )
    assert file(TEXTS[:1]) == pytest.approx(keras.ops.softmax(logits).numpy(), abs=0.06)


def test_an_e5_model_gets_its_prefix_and_a_name_may_have_a_revision(capsys):
    pinned = f"{ENGLISH.name}@{ENGLISH.revision}"
    (ids,) = open_checkpoint(pinned, LABELS).pieces.tokenize(["Love it"])
    (expected,) = open_checkpoint(str(ENGLISH.folder()), LABELS).pieces.tokenize(["query: Love it"])
    assert ids.tolist() == expected.tolist()
    assert pinned in capsys.readouterr().err


def test_a_path_that_does_not_exist_is_not_looked_for_on_the_hub(tmp_path):
    with pytest.raises(SkimError, match="no folder"):
        open_checkpoint(str(tmp_path / "typo"), LABELS)
