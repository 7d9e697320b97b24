import asyncio
import json
import select
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPResponse
from types import SimpleNamespace

import httpx
import pytest
import uvicorn
from conftest import RELEASED
from hypothesis import given
from hypothesis import strategies as st
from servers import HARD, serving
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from keras_skim.network.wire import MAX_BODY_BYTES
from keras_skim.server import limits
from keras_skim.server.batcher import Batcher
from keras_skim.server.overlapping import Overlapping

SLOW = ["! " * 10_000] * 4  # A few tenths of a second of reading.


@pytest.fixture(scope="module")
def server():
    with serving(ARRIVAL_SECONDS=1, CONNECTIONS=20, BUFFERED_BYTES=MAX_BODY_BYTES + 9999) as served:
        yield served


def connect(served, sent=b""):
    connection = socket.create_connection(("127.0.0.1", served.port), timeout=20)
    connection.sendall(sent)
    return connection


def head(length):
    lines = ["POST /v1/read HTTP/1.1", "Host: localhost", "Content-Type: application/json"]
    return "\r\n".join([*lines, f"Content-Length: {length}", "", ""]).encode()


def reply(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response.status, response.getheader("Retry-After"), json.loads(response.read())


def test_a_body_that_is_too_large_is_refused_before_any_of_it_is_sent(server):
    with connect(server, head(MAX_BODY_BYTES + 1)) as connection:
        assert reply(connection)[0] == 413
    body = json.dumps({"texts": [HARD]}).ljust(MAX_BODY_BYTES).encode()
    with connect(server, head(len(body)) + body) as connection:
        assert reply(connection)[0] == 200


def test_a_body_in_chunks_is_counted_as_it_comes(server):
    def post(chunks):
        content = iter([json.dumps({"texts": [HARD]}).encode(), *[b" " * 1024] * chunks])
        headers = {"Content-Type": "application/json"}
        return server.http.post("/v1/read", content=content, headers=headers).status_code

    assert (post(500), post(520)) == (200, 413)


def test_headers_without_end_are_refused(server):
    with connect(server, b"GET /health HTTP/1.1\r\nX: " + b"x" * limits.HEAD_BYTES) as connection:
        assert reply(connection)[0] == 431


@pytest.mark.parametrize("sent", [b"", b"POST /v1/re", head(100) + b'{"texts"'])
def test_a_client_that_stalls_is_cut_off(server, sent):
    with connect(server, sent) as connection:
        assert reply(connection)[0] == 408


def test_dripping_bytes_buys_no_time_even_on_a_used_connection(server):
    with connect(server, b"GET /health HTTP/1.1\r\n\r\n") as connection:
        assert reply(connection)[0] == 200
        connection.sendall(head(1000))
        connection.settimeout(0.1)
        for _ in range(100):
            with suppress(TimeoutError):
                assert connection.recv(12) == b"HTTP/1.1 408"
                return
            connection.sendall(b" ")
    pytest.fail("The request was never cut off.")


def test_a_client_that_never_reads_its_answers_loses_its_place():
    downloads = b"GET /v1/skim.tflite HTTP/1.1\r\n\r\n" * 30
    with serving(DELIVERY_SECONDS=0.5) as served, connect(served, downloads):
        served.http.get("/health")
        # A graceful stop waits for open connections, and complains if it has to give up.
        assert served.stop() == ""


def test_connections_past_the_limit_get_a_503(server):
    with ExitStack() as held:
        connections = [held.enter_context(connect(server)) for _ in range(21)]
        assert reply(connections[-1])[:2] == (503, "1")
        for connection in connections[:-1]:  # The server has let go when it closes its side too.
            with suppress(OSError):
                connection.shutdown(socket.SHUT_WR)
                connection.makefile("rb").read()
    assert server.read(HARD).status_code == 200


@contextmanager
def plain_uvicorn(http):
    """Run uvicorn's own protocol, with each of its settings for these limits at a low value."""
    config = uvicorn.Config(
        JSONResponse({}),
        http=http,
        interface="asgi3",
        lifespan="off",
        log_config=None,
        limit_concurrency=5,
        limit_connection_max_age=0.05,
        timeout_keep_alive=0.05,
        h11_max_incomplete_event_size=1000,
    )
    plain = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        (thread := threading.Thread(target=plain.run, args=[[listener]])).start()
        try:
            yield SimpleNamespace(port=port)
        finally:
            plain.should_exit = True
            thread.join()


@pytest.mark.parametrize("http", ["httptools", "h11"])
def test_plain_uvicorn_holds_any_number_of_stalled_clients_and_then_refuses_all_others(http):
    """The reason for `server/connection.py`. If this fails, uvicorn may have gained the limits."""
    request = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with plain_uvicorn(http) as plain, ExitStack() as held:
        with connect(plain, request) as connection:
            assert reply(connection)[0] == 200
        stalled = [held.enter_context(connect(plain, sent)) for sent in (b"", b"GET /") * 10]
        assert select.select(stalled, [], [], 0.5)[0] == []  # None is answered or closed.
        with connect(plain, request) as connection:
            assert connection.recv(12) == b"HTTP/1.1 503"


def test_plain_uvicorns_quick_parser_takes_headers_of_any_size():
    request = b"GET / HTTP/1.1\r\nX: " + b"x" * 20 * limits.HEAD_BYTES + b"\r\n\r\n"
    with plain_uvicorn("httptools") as plain, connect(plain, request) as connection:
        assert reply(connection)[0] == 200


def test_bodies_share_one_bounded_buffer(server):
    part = head(MAX_BODY_BYTES) + b" " * (MAX_BODY_BYTES - 1)
    with connect(server, part) as first, connect(server, part) as second:
        assert 503 in (reply(first)[0], reply(second)[0])


def test_overload_gets_a_503_and_the_accepted_requests_their_answers():
    with serving("--cache", "0", WAITING_COST=100_000) as served, ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: served.read(*SLOW), range(8)))
        outcomes = {(r.status_code, r.headers.get("Retry-After")) for r in replies}
        assert outcomes == {(200, None), (503, "1")}
        assert served.read(*SLOW).status_code == 200


def test_the_queue_refuses_while_the_reader_is_still_busy_and_outlives_a_failed_batch():
    release = threading.Event()

    def read(texts):
        release.wait()
        return [1 / len(text) for text in texts]

    async def scenario():
        batcher = Batcher(read, lambda text: len(text) + 20)
        full = [asyncio.create_task(batcher.read(["x" * 19_980] * 25)) for _ in range(2)]
        await asyncio.sleep(0)
        try:
            with pytest.raises(HTTPException, match="503"):
                await batcher.read(["x" * 19_980] * 30)
        finally:
            release.set()
        full[0].cancel()
        assert len(await full[1]) == 25
        with pytest.raises(ZeroDivisionError):
            await batcher.read([""])
        assert await batcher.read(["ab"]) == [0.5]

    asyncio.run(scenario())


@pytest.mark.parametrize("queue", [lambda read: Batcher(read, lambda _: 40_000), Overlapping])
def test_single_texts_are_answered_in_the_middle_of_a_long_request(queue):
    long = [f"long {number}" for number in range(256)]
    singles = [f"single {number}" for number in range(12)]
    turns = threading.Semaphore(0)

    def read(texts):
        if texts[0] in long:
            assert turns.acquire(timeout=60)
        return [text.upper() for text in texts]

    async def scenario():
        reader = queue(read)
        slow = asyncio.create_task(reader.read(long))
        await asyncio.sleep(0)
        quick = asyncio.gather(*(reader.read([text]) for text in singles))
        await asyncio.sleep(0)
        turns.release(2)
        try:
            assert await asyncio.wait_for(quick, 60) == [[text.upper()] for text in singles]
            assert not slow.done()
            with pytest.raises(HTTPException, match="503"):
                await reader.read(long)
        finally:
            turns.release(len(long))
        assert await slow == [text.upper() for text in long]

    asyncio.run(scenario())


@given(
    st.lists(st.lists(st.integers(1, 20_000), min_size=1, max_size=8), max_size=6),
    st.integers(1, 3),
)
def test_requests_of_any_sizes_get_their_own_results_in_order(costs, threads):
    requests = [[(n, row, cost) for row, cost in enumerate(own)] for n, own in enumerate(costs)]

    async def scenario():
        batcher = Batcher(list, lambda text: text[-1], threads)
        return await asyncio.gather(*map(batcher.read, requests))

    assert asyncio.run(scenario()) == requests


def test_waiting_requests_are_shared_among_the_threads():
    together, sizes = threading.Barrier(2, timeout=60), []

    def read(texts):
        together.wait()  # This fails unless two batches are being read at once.
        sizes.append(len(texts))
        return texts

    async def scenario():
        batcher = Batcher(read, lambda _: 1_000, threads=2)
        return await asyncio.gather(*(batcher.read([text]) for text in "abcdefgh"))

    assert asyncio.run(scenario()) == [[text] for text in "abcdefgh"]
    assert sizes == [4, 4]


@pytest.mark.parametrize("workers", ["1", "2"])
def test_sigterm_finishes_the_accepted_requests(workers):
    body = json.dumps({"texts": SLOW}).encode()
    waiting = head(len(body)).replace(b"\r\n\r\n", b"\r\nExpect: 100-continue\r\n\r\n")
    with serving("--workers", workers) as served, ExitStack() as held:
        connections = [held.enter_context(connect(served, waiting)) for _ in range(5)]
        for connection in connections:
            assert connection.recv(99).startswith(b"HTTP/1.1 100")
        served.process.terminate()
        for connection in connections:
            connection.sendall(body)
        assert [len(reply(connection)[2]["results"]) for connection in connections] == [4] * 5
        assert served.process.wait(60) == 0


def test_a_worker_keeps_numpy_to_one_thread():
    program = f"""
from threadpoolctl import threadpool_info
from keras_skim import Cascade
from keras_skim.server import access, app, service
app.create_app(service.Service(Cascade.load({str(RELEASED)!r}).files, access.Access()))
assert all(pool["num_threads"] == 1 for pool in threadpool_info())
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_metrics_of_several_workers_are_added_up():
    with serving("--workers", "2", "--cache", "0") as served, ThreadPoolExecutor(8) as pool:
        url = f"{served.url}/v1/read"
        list(pool.map(lambda _: httpx.post(url, json={"texts": [HARD]}, timeout=60), range(60)))
        assert served.metric("keras_skim_batch_texts_sum") == 60
