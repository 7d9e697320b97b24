"""The encoder between the device and an LLM, from training on a log to serving."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from chat_api import chat, completion, text_of, texts_sent
from conftest import report_of, toy_rows
from fake_server import faking
from folders import new_rows, new_table, unpacked
from servers import serving

import keras_skim
from keras_skim import Cascade, SkimError
from keras_skim.calibrate import calibrate
from keras_skim.network import chat as chat_module

TEXTS, LABELS = new_rows(300)


@pytest.fixture(autouse=True)
def short_waits(own_cache, monkeypatch):
    monkeypatch.setattr(chat_module, "_FIRST_WAIT", 0.001)


@pytest.fixture
def folder(tmp_path):
    return unpacked("0.5.0-chain", tmp_path / "model")


def agreement(results):
    return np.mean([result.label == label for result, label in zip(results, LABELS, strict=True)])


def test_only_unsure_texts_reach_the_llm_and_the_encoder_answers_when_it_is_down(folder):
    with faking(chat) as api, faking(lambda call: call.reply({}, 503)) as down:
        cascade = Cascade.load(folder, llm_url=api.url)
        results = cascade.predict(TEXTS)
        without = Cascade.load(folder, llm_url=down.url).predict(TEXTS)
        streamed = [result for part in cascade.stream(TEXTS) for result in part]
    assert streamed == results
    assert {(r.source, r.llm) for r in results} == {
        ("skim", False),
        ("reader", False),
        ("reader", True),
    }
    asked = [row for row, result in enumerate(results) if result.llm]
    assert sorted(texts_sent(api)) == sorted(TEXTS[row] for row in asked)
    assert [results[row].label for row in asked] == [LABELS[row] for row in asked]
    assert agreement(results) > agreement(without)

    never = replace(cascade.info, policy=cascade.policy.with_llm_threshold(2))
    expected = Cascade.from_files(replace(cascade.files, info=never), cascade.reader).predict(TEXTS)
    for row in asked:
        expected[row].source = "fallback"
    assert without == expected


def test_a_client_gets_the_encoders_answer_while_the_llm_is_down_and_no_longer(
    folder,
):
    def answer(call):
        return call.reply(completion("")) if down and text_of(call.asked) in TEXTS else chat(call)

    down = [True]
    with faking(answer) as api, serving("--llm-url", api.url, model=folder) as served:
        down.clear()
        local = Cascade.load(folder, llm_url=api.url).predict(TEXTS)
        text = next(text for text, result in zip(TEXTS, local, strict=True) if result.llm)
        down.append(True)
        (reading,) = served.read(text).json()["results"]  # As a client of any release asks.
        assert (reading["llm"], "fallback" in reading) == (False, False)
        assert served.metric("keras_skim_fallbacks_total") == 1
        down.clear()
        remote = Cascade.load(folder, served.url, deadline=60).predict([*TEXTS[:40], text])
    assert remote[-1].llm
    assert np.mean([a.llm == b.llm for a, b in zip(remote, local[:40], strict=False)]) > 0.9


def test_calibrate_moves_the_share_for_free_and_goes_back(folder, tmp_path, capsys):
    before, table = Cascade.load(folder), new_table(tmp_path, 300)
    calibrate.main([str(folder), str(table), "--llm-share", "0.2"], standalone_mode=False)
    assert "20.0% of all the rows go on to the LLM" in capsys.readouterr().out
    with faking(chat) as api:
        after = Cascade.load(folder, llm_url=api.url)
        figures = after.evaluate(TEXTS, LABELS).figures
        assert np.mean([r.llm for r in after.predict(TEXTS)]) == pytest.approx(0.2, abs=0.01)
        assert figures["accuracy"]["cascade"] == pytest.approx(
            agreement(after.predict(TEXTS)), abs=0.01
        )
    assert figures["llm"]["operating_points"][-1]["llm"] == pytest.approx(0.2, abs=0.01)
    assert len(api.calls) < 0.5 * len(TEXTS)
    assert after.calibrate(threshold=before.info.threshold).policy == before.policy


def test_a_promise_on_a_log_asks_nothing_and_one_without_labels_asks_about_every_text(folder):
    with faking(chat) as api:
        cascade = Cascade.load(folder, llm_url=api.url)
        promised = cascade.calibrate(TEXTS, LABELS, max_loss=0.03)
        assert api.calls == []
        assert "sending them all to the LLM" in promised.info.threshold_rule.describe()
        assert agreement(promised.predict(TEXTS)) > 0.97
        assert cascade.calibrate(TEXTS, max_loss=0.03, no_labels=True).policy == promised.policy
    assert sorted(texts_sent(api)) == sorted(TEXTS)


@pytest.mark.parametrize(
    ("release", "options", "cause"),
    [
        ("0.4.0-llm", {"llm_share": 0.1}, "an LLM behind it"),
        ("0.5.0-chain", {"llm_share": 10}, "write 10% as 0.1"),
        ("0.5.0-chain", {"llm_share": 0.001}, "at least 10,000 different texts"),
        ("0.5.0-chain", {"llm_share": 0.3, "escalate": 0.2}, "at most --escalate"),
        ("0.5.0-chain", {"llm_share": 0.1, "max_loss": 0.1}, "not both"),
    ],
)
def test_a_share_that_cannot_be_had_is_refused(release, options, cause, tmp_path):
    with pytest.raises(SkimError, match=cause):
        Cascade.load(unpacked(release, tmp_path / "model")).calibrate(TEXTS, LABELS, **options)


@pytest.mark.usefixtures("tiny")
def test_training_on_a_log_asks_nothing_about_it_and_speaks_of_agreement(capsys):
    texts, labels = toy_rows(300)
    labels = [[label] for label in labels]  # Several labels a text. The saved model has one.
    labels[:20] = [[*own, "urgent"] for own in labels[:20]]
    with faking(lambda call: call.reply(completion("The new map is great."))) as api:
        options = {"reader": "llm:toy", "llm_url": api.url, "llm_share": 0.2}
        options |= {"generator": "llm:writer", "synthetic": 60}
        cascade = keras_skim.fit(texts, labels, model_labelled=True, **options)
    assert {asked["model"] for _, asked in api.calls} == {"writer"}
    assert cascade.info.settings["synthetic"] == 1
    page = cascade.files.extras["report.html"].decode()
    words = re.sub(r"<[^>]*>", "", page) + capsys.readouterr().err + json.dumps(report_of(cascade))
    assert "accura" not in words.lower()
    assert "asked for 60 texts, and wrote only 1 new" in words
    points = report_of(cascade)["llm"]["operating_points"]
    (current,) = (point for point in points if point["current"])
    assert (current["llm"], current["requests_saved"]) == pytest.approx((0.2, 800_000), rel=0.05)
    assert current["device"] + current["reader"] + current["llm"] == pytest.approx(1)
    assert points[0]["teacher_agreement"] < current["teacher_agreement"]
    # Its own rows would look too easy, so their out-of-fold gates set the share.
    assert cascade.calibrate(texts, llm_share=0.2).policy.llm.threshold == pytest.approx(
        cascade.policy.llm.threshold, rel=0.05
    )
