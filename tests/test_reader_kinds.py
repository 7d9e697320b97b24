"""What every kind of reader must do. A new kind needs one entry in `FACTORIES`."""

import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest
from chat_api import chat
from conftest import oracle, same, toy_rows
from fake_server import faking
from folders import unpacked
from servers import serving

from keras_skim import Cascade, SkimError
from keras_skim.readers import KINDS
from keras_skim.readers.cached import CachedReader
from keras_skim.readers.protocol import ReaderUnavailableError
from keras_skim.text.encoding import MAX_CHARS

TEXTS, ANSWERS = toy_rows(300, seed=7)  # More than any kind reads at once.
ODD = ["", " ", "\0", "\ud800", "qqq zzz", "好" * (MAX_CHARS + 1), "a\r\nb"]
ROUNDING = 0.02  # With int8 activations, a text's neighbours can move its probabilities this much.


class Sample(NamedTuple):
    """A model of the toy rows.

    `load` opens a model folder with this kind of reader. `unreachable` gives a cascade whose
    reader cannot be reached, if the kind runs outside its own file.
    """

    folder: object
    load: Callable[..., Cascade] = Cascade.load
    unreachable: Callable[[], Cascade] | None = None


@contextmanager
def from_release(release, folder):
    yield Sample(unpacked(release, folder))


@contextmanager
def function(folder):
    def timing_out(_):
        raise TimeoutError

    yield Sample(
        unpacked("0.2.0-function", folder),
        partial(Cascade.load, reader=oracle),
        partial(Cascade.load, folder, reader=timing_out),
    )


@contextmanager
def remote(folder):
    unpacked("0.2.0-bilstm", folder)
    with serving(model=folder) as served, faking(lambda call: call.reply({}, 500)) as failing:
        load = partial(Cascade.load, server=served.url, deadline=60)
        yield Sample(folder, load, partial(Cascade.load, folder, failing.url))


@contextmanager
def llm(folder):
    with (
        faking(chat) as api,
        faking(lambda call: call.reply({}, 500)) as failing,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("KERAS_SKIM_CACHE", str(folder / "cache"))
        patch.setattr("keras_skim.network.chat._FIRST_WAIT", 0.001)
        yield Sample(
            unpacked("0.4.0-llm", folder),
            partial(Cascade.load, llm_url=api.url),
            partial(Cascade.load, folder, llm_url=failing.url),
        )


@contextmanager
def chain(folder):
    with llm(folder / "alone") as alone:
        yield Sample(unpacked("0.5.0-chain", folder / "chain"), alone.load)


FACTORIES = {
    "bilstm": partial(from_release, "0.2.0-bilstm"),
    "encoder": partial(from_release, "0.3.0-encoder"),
    "transformer": partial(from_release, "0.2.0-transformer"),
    "function": function,
    "llm": llm,
    "local+llm": chain,
    "remote": remote,
}


@pytest.fixture(scope="module", params=[*KINDS, "remote"])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def sample(kind, tmp_path_factory):
    assert kind in FACTORIES, f"Add {kind!r} to FACTORIES."
    with FACTORIES[kind](tmp_path_factory.mktemp(kind)) as made:
        yield made


@pytest.fixture(scope="module")
def reader(sample):
    with sample.load(sample.folder) as cascade:
        yield cascade.reader


def test_every_kind_has_a_factory():
    assert set(FACTORIES) == {*KINDS, "remote"}


def test_it_is_the_class_that_its_name_stands_for(kind, reader):
    assert kind == "remote" or (type(reader), reader.kind) == (KINDS[kind], kind)
    assert reader.labels == sorted(set(ANSWERS))
    assert 0 < reader.cost("") <= reader.cost(TEXTS[0]) <= reader.cost("a b" * MAX_CHARS)


def test_each_text_gets_its_own_row_in_order_and_each_label_its_column(reader):
    scores = reader(TEXTS)
    assert np.mean(np.array(reader.labels)[scores.argmax(1)] == ANSWERS) > 0.8
    assert reader(TEXTS[::-1])[::-1] == pytest.approx(scores, abs=ROUNDING)
    assert reader(TEXTS[:2] * 2) == pytest.approx(scores[[0, 1, 0, 1]], abs=ROUNDING)
    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate([*pool.map(reader, ([text] for text in TEXTS[:20]))])
    assert alone == pytest.approx(scores[:20], abs=ROUNDING)


def test_no_texts_give_no_rows(reader):
    assert (reader([]).shape, reader([]).dtype) == ((0, 3), np.float32)


def test_any_text_gets_probabilities(reader):
    for texts in (ODD, tuple(TEXTS[:5]), *([text] for text in ODD)):
        scores = reader(texts)
        assert (scores.shape, scores.dtype) == ((len(texts), 3), np.float32)
        assert scores.min() >= 0
        assert scores.sum(1) == pytest.approx(1, abs=1e-3)


def test_a_cache_gives_its_answers(reader):
    cached = CachedReader(reader)
    for _ in range(2):
        assert cached(TEXTS[:9]) == pytest.approx(reader(TEXTS[:9]), abs=1e-6)
    cached.close()


def test_it_answers_alike_after_saving_and_loading(sample, tmp_path):
    Cascade.load(sample.folder).save(tmp_path)
    with sample.load(sample.folder) as first, sample.load(tmp_path) as second:
        assert same(second.predict(TEXTS[:40], "reader"), first.predict(TEXTS[:40], "reader"))


def test_it_loads_from_its_content_or_says_how_to_pass_it_again(kind, reader):
    if kind == "remote":
        pytest.skip("No folder names a server.")

    def answer():
        return KINDS[kind].load(reader.content, reader.labels)(TEXTS[:9])

    if reader.content and kind != "llm":
        assert answer() == pytest.approx(reader(TEXTS[:9]), abs=1e-6)
    else:
        with pytest.raises(SkimError, match="This model's reader is"):
            answer()


def test_a_failure_is_an_error_or_a_marked_fallback(sample, tmp_path):
    if sample.unreachable is None:
        file = shutil.copytree(sample.folder, tmp_path / "copy") / "reader.tflite"
        file.write_bytes(file.read_bytes()[:-9])
        with pytest.raises(SkimError, match="damaged"):
            sample.load(file.parent)
        return
    with sample.unreachable() as cascade:
        with pytest.raises(ReaderUnavailableError) as raised:
            cascade.reader(TEXTS)
        assert np.isnan(raised.value.answered).all()
        skimmed = [replace(result, source="fallback") for result in cascade.predict(TEXTS, "skim")]
        assert cascade.predict(TEXTS, "reader") == skimmed
