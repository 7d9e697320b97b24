"""Models that earlier releases saved. Each zip also holds that release's own answers."""

import json
import shutil
from pathlib import Path

import keras
import pytest
from conftest import same

import keras_skim.models  # noqa: F401
from keras_skim import Cascade
from keras_skim.text import encode


@pytest.mark.parametrize("release", ["0.1.0"])
def test_a_model_of_an_earlier_release_opens_whole(release, tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "releases" / f"{release}.zip", tmp_path / "old")
    expected = json.loads((tmp_path / "old/expected.json").read_bytes())
    Cascade.load(tmp_path / "old").save(tmp_path / "copy")
    cascade, texts = Cascade.load(tmp_path / "copy"), list(expected)
    assert {answer[3] for answer in expected.values()} == {"skim", "reader"}
    assert same(cascade.predict(texts), expected.values())
    assert same([cascade.predict([text])[0] for text in texts], expected.values())

    skim, reader = (
        keras.saving.load_model(tmp_path / f"copy/{n}.keras") for n in ("skim", "reader")
    )
    assert skim(encode(texts))["scores"].numpy() == pytest.approx(
        cascade.skim(texts).scores, abs=0.01
    )
    assert keras.ops.softmax(reader(encode(texts))).numpy() == pytest.approx(
        cascade.reader(texts), abs=0.02
    )
