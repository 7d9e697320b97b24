import hashlib
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from conftest import RELEASED, verb
from hypothesis import given
from hypothesis import strategies as st
from servers import HARD, TEXTS, TOKEN, serving

from keras_skim.network.wire import MAX_TEXTS
from keras_skim.text.encoding import MAX_CHARS

JSON = {"Content-Type": "application/json"}
SECRET = "my private words"


@pytest.fixture(scope="module")
def server():
    with serving("--cache", "0", token=TOKEN) as served:
        yield served


def answers(response):
    return [(result["label"], result["confidence"]) for result in response.json()["results"]]


def local_answers(cascade, texts):
    results = cascade.predict(texts, "reader")
    return [(result.label, pytest.approx(result.confidence, abs=1e-5)) for result in results]


@given(st.lists(st.sampled_from(TEXTS) | st.text(), min_size=1, max_size=5))
def test_a_text_gets_the_answer_of_a_local_cascade(server, released, texts):
    assert answers(server.read(*texts)) == local_answers(released, texts)


def test_odd_and_overlong_texts_are_read_as_they_are_locally(server, released):
    texts = ["", "\0", "nice \ud83d film", "nice".ljust(MAX_CHARS) + "awful " * 200]
    assert answers(server.read(*texts)) == local_answers(released, texts)


def test_concurrent_requests_share_batches_and_each_gets_its_own_answers(server, released):
    groups = [[text] * (1 + number % 3) for number, text in enumerate(TEXTS[:300])]
    before = server.metric("keras_skim_batch_texts_count")
    with ThreadPoolExecutor(16) as pool:
        slow = pool.submit(server.read, *["! " * 10_000] * 3)  # The others queue behind it.
        replies = list(pool.map(lambda group: server.read(*group), groups))
    assert slow.result().status_code == 200
    expected = local_answers(released, [text for group in groups for text in group])
    assert [answer for reply in replies for answer in answers(reply)] == expected
    assert server.metric("keras_skim_batch_texts_count") - before < len(groups)


def test_an_older_client_is_answered_by_name_and_told_that_it_is_stale(server, released):
    current = server.read(HARD, model_id=released.info.model_id, labels=released.labels).json()
    older = server.read(HARD, model_id="0" * 16, labels=released.labels[::-1]).json()
    assert (current["stale"], older["stale"]) == (False, True)
    assert older == {**current, "stale": True}
    assert server.metric("keras_skim_stale_requests_total") == 1


@pytest.mark.parametrize("labels", [["ham", "spam"], ["positive"], ["negative", "positive", "x"]])
def test_a_client_with_other_labels_gets_no_label_at_all(server, labels):
    reply = server.read(HARD, labels=labels)
    assert (reply.status_code, list(reply.json())) == (409, ["detail"])


def test_the_skim_file_comes_with_an_etag_and_is_described(server, released):
    reply = server.http.get("/v1/skim.tflite")
    checksum = hashlib.sha256(reply.content).hexdigest()
    assert reply.content == (RELEASED / "skim.tflite").read_bytes()
    assert reply.headers["ETag"] == f'"{checksum}"'
    for tags, status in [(f'"{checksum}"', 304), (f'"old", W/"{checksum}"', 304), ('"old"', 200)]:
        again = server.http.get("/v1/skim.tflite", headers={"If-None-Match": tags})
        assert again.status_code == status
    about = server.http.get("/v1/model").json()
    assert (about["labels"], about["skim_sha256"]) == (released.labels, checksum)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"\xff\xfe\xfd",
        b"[" * 100_000,
        b'{"texts": [' + b"9" * 5000 + b"]}",
        b'{"texts": [NaN]}',
        b'{"texts": [["\\ud800"]]}',
        b'{"texts": []}',
        json.dumps({"texts": SECRET}).encode(),
        json.dumps({"text": SECRET}).encode(),
        json.dumps({"texts": [SECRET] * (MAX_TEXTS + 1)}).encode(),
        json.dumps({"texts": [SECRET], "labels": [1]}).encode(),
    ],
    ids=lambda body: repr(body[:20]),
)
def test_a_bad_body_gets_a_4xx_that_does_not_repeat_it(server, body):
    reply = server.http.post("/v1/read", content=body, headers=JSON)
    assert reply.status_code in (400, 422)
    assert SECRET not in reply.json()["detail"]


def test_schemathesis_finds_no_fault(server, tmp_path):
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {TOKEN}", "--checks", "all", "--seed", "0"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", f"Basic {TOKEN}", "Bearer é"])
def test_all_but_health_and_the_description_need_the_token(server, header):
    with httpx.Client(base_url=server.url, headers={"Authorization": header.encode()}) as http:
        assert http.post("/v1/read", json={"texts": [HARD]}).status_code == 401
        paths = ["/v1/model", "/v1/skim.tflite", "/metrics", "/health", "/openapi.json"]
        assert [http.get(path).status_code for path in paths] == [401, 401, 401, 200, 200]


def test_no_other_file_of_the_folder_is_served_and_no_page_without_demo(server):
    for path in ["/", "/demo/demo.js", "/report.html", "/v1/reader.tflite", "/v1/model.json"]:
        assert server.http.get(path).status_code == 404


def test_texts_reach_neither_the_log_nor_the_metrics():
    with serving() as served:
        served.read(SECRET)
        served.read([SECRET])
        served.http.get(f"/{SECRET}", params={"text": SECRET})
        assert served.metric("keras_skim_requests_total", route="/v1/read", status="422") == 1
        assert "private" not in served.http.get("/metrics").text
        assert served.stop() == ""


def test_without_a_token_it_listens_on_loopback_and_answers_to_no_dns_name():
    with serving() as served:
        assert served.url.startswith("http://127.0.0.1:")
        hosts = ["localhost:8000", "10.0.2.2:8000", "[::1]", "rebound.example"]
        replies = [served.http.get("/v1/model", headers={"Host": host}) for host in hosts]
        assert [reply.status_code for reply in replies] == [200, 200, 200, 403]


def test_only_the_allowed_sites_pages_may_read_answers():
    with serving("--allow-origin", "https://app.example/", "--no-token") as served:
        for origin, allowed in [("https://app.example", True), ("https://other.example", False)]:
            reply = served.http.get("/v1/model", headers={"Origin": origin, "Host": "a.example"})
            assert reply.status_code == 200
            assert ("Access-Control-Allow-Origin" in reply.headers) == allowed


def test_mistakes_in_starting_it_get_one_message(server, tmp_path):
    for arguments, cause in [
        ([RELEASED, "--host", "0.0.0.0"], "needs a token"),
        ([RELEASED, "--host", ""], "needs a token"),
        ([RELEASED, "--port", server.port], "another --port"),
        ([RELEASED, "--allow-origin", "app.example"], "such as https://"),
        ([tmp_path], "not a model folder"),
    ]:
        done = verb("serve", *arguments, timeout=60)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
        assert cause in done.stderr
