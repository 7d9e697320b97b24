"""The LLM client against stand-ins that fail as each real service does."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from chat_api import chat, completion, error, text_of, texts_sent
from conftest import toy_rows
from fake_server import faking
from hypothesis import given
from hypothesis import strategies as st

from keras_skim import SkimError
from keras_skim.network import chat as chat_module
from keras_skim.network.llm import LLMClient
from keras_skim.network.llm_keys import key_headers
from keras_skim.readers.chat_classifier import ChatClassifier
from keras_skim.readers.prompt import Prompt

TEXTS, LABELS = toy_rows(120, seed=7)
NAMES = ["blame", "praise", "question"]
PROMPT = Prompt("toy", dict.fromkeys(NAMES, ""), [], False)
OPENAI = {"OPENAI_API_KEY": "sk-1", "OPENAI_ORG_ID": "org-1", "OPENAI_PROJECT_ID": "proj-1"}


@pytest.fixture(autouse=True)
def short_waits(own_cache, monkeypatch):
    monkeypatch.setattr(chat_module, "_FIRST_WAIT", 0.005)
    monkeypatch.setattr(chat_module, "_LONGEST_WAIT", 0.02)


def labels_from(api, count=16, seconds=None, prompt=PROMPT, **settings):
    """Return the label of each of the first texts, or None where there was no answer."""
    client = api if isinstance(api, LLMClient) else LLMClient(api.url, **settings)
    client.seconds = seconds or client.seconds
    rows = ChatClassifier(prompt, client).answers(TEXTS[:count])
    return [None if np.isnan(row[0]) else [*prompt.descriptions][row.argmax()] for row in rows]


def failing_on(texts, reply):
    return lambda call: (reply if text_of(call.asked) in texts else chat)(call)


def test_openais_variables_go_to_openai_alone():
    """No request is sent: the rule is a function of the address and the environment."""

    def headers(url, **more):
        return key_headers(httpx.URL(url), OPENAI | more)

    own = {"OpenAI-Organization": "org-1", "OpenAI-Project": "proj-1"}
    for url in ("https://api.openai.com/v1", "https://EU.api.openai.com:443/v1"):
        assert headers(url) == own | {"Authorization": "Bearer sk-1"}
        assert headers(url, KERAS_SKIM_LLM_KEY="k") == own | {"Authorization": "Bearer k"}
    for url in (
        "https://llm.example/v1",
        "https://api.openai.com.example/v1",
        "https://notapi.openai.com/v1",
        "https://api.openai.com:8443/v1",
        "https://llm.example/api.openai.com",
        "http://localhost:8080/v1",
        "http://[::1]:8080/v1",
    ):
        assert headers(url) == {}
        assert headers(url, KERAS_SKIM_LLM_KEY="k") == {"Authorization": "Bearer k"}
    for url in ("http://api.openai.com/v1", "http://192.0.2.7/v1", "http://localhost.example/v1"):
        assert headers(url) == {}
        with pytest.raises(SkimError, match="plain HTTP"):
            headers(url, KERAS_SKIM_LLM_KEY="k")
    with pytest.raises(SkimError, match="line break"):
        headers("https://llm.example/v1", KERAS_SKIM_LLM_KEY="a\nb")


def test_another_server_gets_no_header_of_openais(monkeypatch):
    for name, value in OPENAI.items():
        monkeypatch.setenv(name, value)
    seen = []
    with faking(lambda call: (seen.extend(call.headers.values()), chat(call))) as api:
        assert labels_from(api, 1) == LABELS[:1]
    assert not any(secret in value for secret in OPENAI.values() for value in seen)


THINKING = completion("", "length")
THINKING["choices"][0]["message"]["reasoning"] = "Let me see"
HOPELESS = {
    "OpenAI, no credit": (429, error("Quota", code="insufficient_quota"), "no credit"),
    "OpenRouter, no credit": (402, error("Insufficient credits", code=402), "no credit"),
    "OpenRouter, after a 200": (200, error("Insufficient credits", code=402), "no credit"),
    "Anthropic, no credit": (400, error("Your credit balance is too low."), "no credit"),
    "a wrong key": (401, error("Incorrect"), "refused the key"),
    "Gemini, a wrong key": (400, [error("Please pass a valid API key")], "refused the key"),
    "no access": (403, error("Forbidden"), "refused the key"),
    "thinking in a field": (200, THINKING, "tokens on thinking"),
    "thinking in tags": (200, completion("<think>Let me see", "length"), "tokens on thinking"),
    "prose": (200, completion("Sure!"), "not JSON with the labels"),
    "a page": (200, b"<html>", "not a chat completion"),
    "filtered": (200, completion(None, "content_filter"), "refused the text"),
}


@pytest.mark.parametrize("fault", HOPELESS)
def test_a_run_that_cannot_succeed_stops_early_and_names_the_cause(fault):
    status, body, cause = HOPELESS[fault]
    with faking(lambda call: call.reply(body, status)) as api:
        with pytest.raises(SkimError, match=cause):
            labels_from(api, 120)
        assert len(api.calls) <= 20


def test_credit_that_ends_during_a_run_is_named_and_the_answers_are_kept():
    def answer(call):
        broke = credit[0] < len(api.calls)
        return call.reply(error("Your credit balance is too low"), 400) if broke else chat(call)

    credit = [40]
    with faking(answer) as api:
        with pytest.raises(SkimError, match="no credit"):
            labels_from(api, 120)
        credit[0] = 1000
        assert labels_from(api, 120) == LABELS
    assert len(api.calls) < 120 + 25


def drip(call):
    call.send_response(200)
    call.send_header("Content-Length", "100000")
    call.end_headers()
    while not call.server.closing.wait(0.05):
        call.wfile.write(b" ")


ONE_TEXTS_FAULT = {
    "flagged": lambda call: call.reply(error("Flagged", metadata={"x": "invalid API key"}), 403),
    "quoted": lambda call: call.reply(error("Bad input: my credit balance"), 400),
    "crashes": lambda call: call.reply({}, 500),
    "hangs up": lambda call: call.connection.shutdown(socket.SHUT_RDWR),
    "drips": drip,
}


@pytest.mark.parametrize("fault", ONE_TEXTS_FAULT)
def test_texts_that_always_fail_cost_no_other_text_its_answer(fault):
    bad = TEXTS[:8] + TEXTS[50:51]  # The first eight fill every connection.
    with faking(failing_on(bad, ONE_TEXTS_FAULT[fault])) as api:
        found = labels_from(api, 120, seconds=1 if fault == "drips" else None)
    assert found == [None if x in bad else y for x, y in zip(TEXTS, LABELS, strict=True)]


def test_an_endless_reply_is_not_read_to_its_end():
    written = []

    def flood(call):
        call.send_response(200)
        call.send_header("Content-Length", str(300 * 2**20))
        call.end_headers()
        for _ in range(300):
            written.append(call.wfile.write(b" " * 2**20))

    with faking(failing_on(TEXTS[:1], flood)) as api:
        assert labels_from(api, 1) == [None]
    assert len(written) < 150  # MB, in all its tries.


@pytest.mark.parametrize(("status", "mode"), [(429, "predicting"), (503, "training")])
def test_a_rate_limit_with_no_time_is_waited_out_and_in_training_so_is_an_outage(status, mode):
    def answer(call):
        return call.reply({}, status) if 20 < len(api.calls) < 150 else chat(call)

    with faking(answer) as api:
        assert labels_from(api, 40, mode=mode) == LABELS[:40]


@pytest.mark.parametrize(
    ("body", "headers"),
    [([error("Quota", details=[{"retryDelay": "0.4s"}])], {}), ({}, {"Retry_After": "0.4"})],
    ids=["Gemini", "a header"],
)
def test_the_wait_that_the_api_names_is_followed(body, headers):
    times = []

    def answer(call):
        times.append(time.monotonic())
        return chat(call) if times[1:] else call.reply(body, 429, **headers)

    with faking(answer) as api:
        assert labels_from(api, 1) == LABELS[:1]
    assert times[1] - times[0] >= 0.4


def test_time_in_the_queue_of_a_server_that_answers_one_at_a_time_is_no_timeout():
    one_at_a_time = threading.Lock()

    def answer(call):
        with one_at_a_time:
            time.sleep(0.2)
            chat(call)

    with faking(answer) as api:
        assert labels_from(api, 8, seconds=1) == LABELS[:8]
    assert len(api.calls) == 8


REFUSALS = {
    "logprobs": (403, "You are not allowed to request logprobs from this model"),
    "temperature": (400, "Unsupported value: 'temperature'"),
    "max_tokens": (400, "Use 'max_completion_tokens' in place of 'max_tokens'"),
    "response_format": (422, "response_format is unavailable"),
    "reasoning_effort": (400, "Unrecognized request argument supplied: reasoning_effort"),
}


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("refused", [*([name] for name in REFUSALS), [*REFUSALS]], ids=str)
def test_options_that_the_api_refuses_are_dropped_and_no_others_if_it_names_them(refused, named):
    def answer(call):
        for status, message in (REFUSALS[name] for name in refused if name in call.asked):
            return call.reply(error(message * named), status)
        return chat(call)

    with faking(answer) as api:
        assert labels_from(api) == LABELS[:16]
    assert not named or REFUSALS.keys() - api.calls[-1][1].keys() == set(refused)


def test_log_probabilities_are_kept_where_the_api_gives_only_five():
    with faking(lambda c: c.reply({}, 400) if c.asked["top_logprobs"] > 5 else chat(c)) as api:
        assert labels_from(api) == LABELS[:16]
    assert api.calls[-1][1]["top_logprobs"] == 5


@pytest.mark.parametrize("local", [True, False])
def test_thinking_is_turned_off_at_once_on_this_machine_and_elsewhere_when_it_shows(
    local, monkeypatch
):
    monkeypatch.setattr(chat_module, "is_loopback", lambda _: local)
    with faking(lambda c: chat(c) if "reasoning_effort" in c.asked else c.reply(THINKING)) as api:
        assert labels_from(api) == LABELS[:16]
    assert (api.calls[0][1].get("reasoning_effort") == "none") == local


@pytest.mark.parametrize(
    ("content", "label"),
    [
        ('<think>Not {"label": "blame"}.</think>\n{"label": "praise"}', "praise"),
        ('Hm, {"label": "blame"}?</think>{"label": "praise"}', "praise"),
        ('Here:\n```json\n{"label": "praise"}\n```\nIt is {very} kind.', "praise"),
        ('{"label": "praise"} or {"label": "blame"}', None),
    ],
)
def test_the_answer_is_found_among_thinking_fences_and_sentences(content, label):
    with faking(lambda call: call.reply(completion(content))) as api:
        assert labels_from(api, 1) == [label]


JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.sampled_from(['{"label": "', "praise", '"}']),
    lambda inner: (
        st.lists(inner)
        | st.dictionaries(st.sampled_from(["token", "bytes", "logprob", "top_logprobs"]), inner)
    ),
    max_leaves=8,
)


@given(st.lists(JSON) | st.just([None]) | st.just([{"bytes": 2**40}]))
def test_any_log_probabilities_leave_the_answer_as_it_is(tokens):
    assert PROMPT.probabilities('{"label": "praise"}', tokens).argmax() == 1


def test_labels_that_a_strict_schema_cannot_hold_are_checked_in_the_reply():
    prompt = Prompt("toy", {'5" disk': "", "two\nlines": ""}, [], False)
    with faking(lambda call: call.reply(completion(json.dumps({"label": '5" disk'})))) as api:
        assert labels_from(api, 1, prompt=prompt) == ['5" disk']
    assert "disk" not in json.dumps(api.calls[0][1]["response_format"])


def test_the_limit_counts_retries_and_covers_every_call():
    with faking(failing_on(TEXTS[:2], lambda call: call.reply({}, 429))) as api:
        with pytest.raises(SkimError, match="--llm-limit"):
            labels_from(api, limit=30)
        assert len(api.calls) <= 30
    with faking(chat) as api:
        client = LLMClient(api.url + "/other", 20)
        assert labels_from(client, 16) == LABELS[:16]
        with pytest.raises(SkimError, match=r"5 more requests.*16 were sent"):
            labels_from(client, 21)
    assert len(api.calls) == 16


def test_threads_that_ask_about_the_same_texts_pay_once():
    with faking(chat) as api, ThreadPoolExecutor(4) as pool:
        assert [*pool.map(labels_from, [LLMClient(api.url)] * 4)] == [LABELS[:16]] * 4
    assert sorted(texts_sent(api)) == sorted(TEXTS[:16])


def test_the_cache_tells_models_apart_holds_no_text_and_is_rebuilt_if_damaged(own_cache):
    with faking(chat) as api:
        for prompt in (PROMPT, PROMPT, Prompt("other", PROMPT.descriptions, [], False)):
            labels_from(api, prompt=prompt)
        assert len(api.calls) == 32
        (file,) = (own_cache / "llm").iterdir()
        assert b"camera" not in file.read_bytes()
        file.write_bytes(b"damaged" * 1000)
        assert labels_from(api) == LABELS[:16]


def test_a_cache_that_cannot_be_written_is_named_before_anything_is_sent(own_cache):
    own_cache.write_text("A file is in the way.")
    with faking(chat) as api, pytest.raises(SkimError, match="KERAS_SKIM_CACHE"):
        labels_from(api)
    assert api.calls == []


def test_a_servers_cache_pays_once_and_its_speed_does_not_tell_that_a_text_is_known():
    with faking(lambda call: (time.sleep(0.2), chat(call))) as api:
        client = LLMClient(api.url, None, "serving")
        labels_from(client, 1)
        began = time.monotonic()
        assert (labels_from(client, 1), len(api.calls)) == (LABELS[:1], 1)
    assert time.monotonic() - began >= 0.2
