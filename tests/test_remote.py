import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pytest
from behaviours import BEHAVIOURS, behaving
from conftest import RELEASED, same, verb
from fake_server import faking
from servers import EASY, HARD, TEXTS, TOKEN, serving

from keras_skim import Cascade, ServerRefusedError, SkimError
from keras_skim.network.breaker import Breaker
from keras_skim.network.wire import MAX_TEXTS
from keras_skim.readers import remote

SKIM = RELEASED / "skim.tflite"


@pytest.fixture(scope="module")
def server():
    with serving(token=TOKEN) as served:
        yield served


def results(*answers, stale=False):
    return {"results": [{"label": a, "confidence": b} for a, b in answers], "stale": stale}


def agree(handler):
    handler.reply(results(*[("positive", 0.75)] * len(handler.asked["texts"])))


def fallen_back(released, texts):
    return [
        replace(skimmed, source="fallback") if answer.source == "reader" else answer
        for skimmed, answer in zip(
            released.predict(texts, "skim"), released.predict(texts), strict=True
        )
    ]


@pytest.mark.parametrize("use", ["cascade", "reader"])
def test_the_skim_file_and_a_server_answer_as_a_local_cascade(server, released, tmp_path, use):
    texts = [*TEXTS, "", "nice \ud83d\ude00", "\x01" * 10**6, *["好😀\x02" * 7000] * 4]
    shutil.copy(SKIM, tmp_path)
    with Cascade.load(tmp_path, server=server.url, token=TOKEN, deadline=60) as cascade:
        assert same(cascade.predict(texts, use), released.predict(texts, use))
        assert not cascade.stale


def test_threads_can_share_it(server, released):
    cascade = Cascade.load(SKIM, server=server.url, token=TOKEN, deadline=60)
    with cascade, ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda text: cascade.predict([text])[0], TEXTS)
        assert same(answers, released.predict(TEXTS))


def test_only_hard_texts_leave_in_few_requests_on_one_connection(released):
    with faking(agree) as fake, Cascade.load(SKIM, server=fake.url) as cascade:
        cascade.predict([EASY])
        cascade.predict([HARD], "skim")
        assert fake.calls == []
        cascade.predict([EASY, HARD] * 3 * MAX_TEXTS)
        cascade.predict([HARD])
    requests = [asked["texts"] for _, asked in fake.calls]
    assert [text for texts in requests for text in texts] == [HARD] * (3 * MAX_TEXTS + 1)
    assert max(map(len, requests)) == MAX_TEXTS
    assert len(requests) < 9
    assert len({address for address, _ in fake.calls}) == 1


@pytest.mark.parametrize("behaviour", BEHAVIOURS, ids=lambda behaviour: behaviour["name"])
def test_each_behaviour_of_a_server_has_its_outcome(released, behaviour, caplog, monkeypatch):
    monkeypatch.setattr("keras_skim.network.breaker.FIRST_PAUSE", 30)
    easy, skimmed = released.predict([EASY, HARD], "skim")
    expected = replace(skimmed, **behaviour.get("result", {"source": "fallback"}))
    seconds = 0.3 if "fault" in behaviour else 30
    with (
        faking(behaving(behaviour)) as fake,
        Cascade.load(SKIM, fake.url, deadline=seconds) as client,
    ):
        for _ in range(3):
            try:
                answers, refused = client.predict([EASY, HARD]), False
            except ServerRefusedError as error:
                answers, refused = error.fallback, True
            assert same(answers, [easy, expected])
            assert refused == behaviour.get("refused", False)
        assert len(fake.calls) == (1 if behaviour.get("pauses") else 3)
        assert client.stale == behaviour.get("stale", False)
    if behaviour.get("pauses"):
        (warning,) = caplog.messages
        assert fake.url in warning
        assert HARD not in warning


def test_one_deadline_covers_every_request_of_a_call_but_by_default_each_has_its_own(monkeypatch):
    def slow(handler):
        time.sleep(0.2)
        agree(handler)

    monkeypatch.setattr(remote, "DEFAULT_DEADLINE", 1.5)
    texts = [HARD] * (10 * MAX_TEXTS)
    with faking(slow) as fake:
        sources = [r.source for r in Cascade.load(SKIM, fake.url, deadline=1).predict(texts)]
        assert (sources[0], sources[-1], len(sources)) == ("reader", "fallback", len(texts))
        assert {r.source for r in Cascade.load(SKIM, fake.url).predict(texts)} == {"reader"}


def test_the_pause_doubles_up_to_a_limit_and_one_call_tries_again():
    now = 0
    breaker, tries = Breaker(lambda: now), []
    for now in range(100):
        if (started := breaker.attempt(2)) is not None:
            tries.append(now)
            assert now == 0 or breaker.attempt(2) is None
            breaker.failed(started)
    assert tries == [0, 1, 3, 7, 15, 31, 61, 91]
    breaker.succeeded()
    together = [breaker.attempt(2) for _ in range(9)]
    now += 2
    for started in together:
        breaker.failed(started, retry_after=5)
    now += 4
    assert breaker.attempt(2) is None
    now += 1
    assert breaker.attempt(2) == now


def test_every_text_gets_one_answer_in_order_while_the_server_is_killed_and_restarted(released):
    read, unread = released.predict(TEXTS), fallen_back(released, TEXTS)
    with serving() as first:
        cascade = Cascade.load(SKIM, server=first.url, deadline=60)
        assert same(cascade.predict(TEXTS), read)
        first.process.kill()
        first.process.wait()
        assert same(cascade.predict(TEXTS), unread)
    with serving(port=first.port), cascade:
        time.sleep(1)
        assert same(cascade.predict(TEXTS), read)


@pytest.mark.parametrize("token", ["", "wrong"])
def test_a_wrong_token_is_an_error_on_every_call(server, token):
    cascade = Cascade.load(SKIM, server=server.url, token=token)
    for _ in range(2):
        with pytest.raises(ServerRefusedError, match="KERAS_SKIM_TOKEN"):
            cascade.predict([HARD])


def test_the_wrong_model_is_an_error(server, model):
    with pytest.raises(ServerRefusedError, match="other labels"):
        Cascade.load(model, server=server.url, token=TOKEN).predict([HARD], "reader")


def test_a_stale_file_gets_answers_and_one_warning(server, released, tmp_path, caplog):
    older = SKIM.read_bytes().replace(released.info.model_id.encode(), b"0" * 16)
    (tmp_path / "older.tflite").write_bytes(older)
    cascade = Cascade.load(tmp_path / "older.tflite", server=server.url, token=TOKEN)
    for _ in range(2):
        assert same(cascade.predict([HARD]), released.predict([HARD]))
    assert cascade.stale
    assert len(caplog.messages) == 1


def test_texts_for_this_machine_skip_the_environments_proxy(monkeypatch):
    with faking(agree) as proxy, faking(agree) as fake:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.url)
        Cascade.load(SKIM, server=fake.url).predict([HARD])
    assert (len(proxy.calls), len(fake.calls)) == (0, 1)


@pytest.mark.parametrize("proxy", ["socks5://127.0.0.1:1", "gopher://127.0.0.1:1"])
def test_a_proxy_that_cannot_be_used_is_named_unless_it_is_not_needed(monkeypatch, proxy):
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv("all_proxy", proxy)
    monkeypatch.setenv("no_proxy", "")
    with faking(agree) as fake, Cascade.load(SKIM, server=fake.url) as cascade:
        assert cascade.predict([HARD])[0].source == "reader"
    with pytest.raises(SkimError, match="ALL_PROXY"):
        Cascade.load(SKIM, server="https://skim.invalid")  # Loading sends nothing.


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_process_opens_a_connection_of_its_own():
    program = f"""
import os, sys, keras_skim
cascade = keras_skim.Cascade.load(sys.argv[1], server=sys.argv[2])
cascade.predict([{HARD!r}])
if os.fork():
    os.wait()
cascade.predict([{HARD!r}])
"""
    with faking(agree) as fake:
        subprocess.run([sys.executable, "-c", program, SKIM, fake.url], check=True)
    parent, child, parent_again = (address for address, _ in fake.calls)
    assert parent == parent_again != child


def test_mistakes_in_loading_name_their_cause(tmp_path):
    url, content = "http://127.0.0.1:1", SKIM.read_bytes()
    (tmp_path / "cut").write_bytes(content[: len(content) // 2])
    (tmp_path / "empty").touch()
    (tmp_path / "newer").write_bytes(content.replace(b'_version": 1', b'_version": 9'))
    for path, options, cause in [
        (tmp_path, {"server": url}, "no skim.tflite"),
        (tmp_path / "cut", {"server": url}, "damaged"),
        (tmp_path / "empty", {"server": url}, "damaged"),
        (RELEASED / "reader.tflite", {"server": url}, "not a skim.tflite"),
        (tmp_path / "newer", {"server": url}, "Upgrade"),
        (SKIM, {"server": "localhost:8000"}, "must look like"),
        (SKIM, {"server": ""}, "must look like"),
        (SKIM, {"server": "http://me:secret@localhost"}, "no password"),
        (SKIM, {"server": url, "deadline": 0}, "above 0"),
        (SKIM, {"server": url, "token": "a\nb"}, "ASCII"),
        (RELEASED, {"token": TOKEN}, "for a server"),
    ]:
        with pytest.raises(SkimError, match=cause):
            Cascade.load(path, **options)


def test_predict_takes_a_server(server):
    def predict(url, token):
        environment = {**os.environ, "KERAS_SKIM_TOKEN": token}
        return verb("predict", SKIM, EASY, HARD, "--server", url, "--json", env=environment)

    done = predict(server.url, TOKEN)
    assert (done.stdout, done.stderr) == (
        verb("predict", RELEASED, EASY, HARD, "--json").stdout,
        "",
    )
    refused = predict(server.url, "wrong")
    assert (refused.returncode, refused.stdout) == (2, "")
    with faking(lambda call: call.reply({}, 500)) as fake:
        down = predict(fake.url, "")
    assert [json.loads(line)["source"] for line in down.stdout.splitlines()] == ["skim", "fallback"]
    assert (down.returncode, "1 of 2 texts" in down.stderr) == (0, True)


def test_requests_stay_small_for_a_slow_reader_and_grow_for_a_quick_one(monkeypatch):
    clock, largest = [0.0], {}
    monkeypatch.setattr(remote, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    for seconds_a_char in (2e-4, 1e-6):

        def answer(handler, pace=seconds_a_char):
            texts = handler.asked["texts"]
            clock[0] += pace * sum(map(len, texts))
            results = [{"label": "positive", "confidence": 0.9}] * len(texts)
            handler.reply({"results": results, "stale": False})

        with faking(answer) as server, Cascade.load(RELEASED, server.url) as cascade:
            assert {r.source for r in cascade.predict(["x" * 500] * 400, "reader")} == {"reader"}
            largest[seconds_a_char] = 500 * max(len(asked["texts"]) for _, asked in server.calls)
    assert largest == {2e-4: 2_500, 1e-6: 40_000}
