"""`predict --ray`, on a real cluster of two nodes on this machine."""

import csv
import json
import secrets
import socket
import subprocess
import sys
import time

import psutil
import pytest
from chat_api import chat, text_of
from conftest import RELEASED, verb
from fake_server import faking
from folders import unpacked
from servers import TEXTS

FILES, ROWS = 6, 4200  # Two blocks a file.


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERAS_SKIM_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Keeps Ray on loopback.
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "object_store_memory": 200_000_000, "node_ip_address": "127.0.0.1"}
        quick = {"health_check_period_ms": 500, "health_check_initial_delay_ms": 0}
        head = {**node, "include_dashboard": False, "_system_config": quick}
        nodes = Cluster(True, head_node_args=head)
        try:
            yield nodes, nodes.add_node(**node)
        finally:
            nodes.shutdown()


def answering(node):
    """Tell whether a node is in the middle of a block."""
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    workers = psutil.process_iter(["ppid", "cmdline"])
    return any(
        w.info["ppid"] == raylet.pid and "_answer" in str(w.info["cmdline"]) for w in workers
    )


def test_every_row_is_answered_once_though_a_node_is_killed(cluster, tmp_path):
    nodes, second = cluster
    for file in range(FILES):
        with (tmp_path / f"part-{file:02}.csv").open("w", newline="") as out:
            rows = ((f"{file}-{row}", TEXTS[(file + row) % len(TEXTS)]) for row in range(ROWS))
            csv.writer(out).writerows([("id", "text"), *rows])
    arguments = [RELEASED, "--use", "reader", "--input", "part-*.csv", "--output"]
    command = [
        sys.executable,
        "-m",
        "keras_skim.predict",
        *arguments,
        "ray",
        "--ray",
        nodes.address,
    ]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while not answering(second):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        nodes.remove_node(second, allow_graceful=False)
        assert not (tmp_path / f"ray/part-{FILES - 1}.csv").exists()
        errors = process.communicate(timeout=240)[1]
    assert process.returncode == 0, errors
    assert f"Wrote {FILES * ROWS:,} rows to ray." in errors.splitlines()

    assert verb("predict", *arguments, "local", cwd=tmp_path).returncode == 0
    on_ray, local = (
        {p.name: p.read_bytes() for p in (tmp_path / n).iterdir()} for n in ("ray", "local")
    )
    assert on_ray == local
    assert sum(table.count(b"\n") - 1 for table in on_ray.values()) == FILES * ROWS


def test_a_mistake_in_a_file_is_one_message_after_the_earlier_files_answers(cluster, tmp_path):
    (tmp_path / "a.txt").write_text("A dull film\nA warm film\n")
    (tmp_path / "b.txt").write_bytes(b"%PDF-1.7")
    done = verb("predict", RELEASED, "--input", tmp_path / "*.txt", "--ray", cluster[0].address)
    assert (done.returncode, done.stdout.split()[::3]) == (2, ["negative", "positive"])
    assert (
        done.stderr
        == "Error: b.txt is a PDF file, which is not read. Save the data as CSV or xlsx.\n"
    )


def test_with_a_cluster_an_llm_is_still_asked_and_a_text_gets_several_labels(
    cluster, tmp_path, own_cache
):
    (texts := tmp_path / "a.txt").write_text("The map is slow.\nSo slow now so great now, the map.")
    options = ["--input", texts, "--use", "reader", "--json", "--ray", cluster[0].address]
    with faking(chat) as api:
        for release, last in (("0.4.0-llm", ["praise"]), ("0.4.0-multilabel", ["blame", "praise"])):
            done = verb(
                "predict", unpacked(release, tmp_path / release), *options, "--llm-url", api.url
            )
            results = [json.loads(line) for line in done.stdout.splitlines()]
            assert [sorted(result["labels"]) for result in results] == [["blame"], last], (
                done.stderr
            )
    assert set(texts.read_text().splitlines()) <= {text_of(asked) for _, asked in api.calls}


def test_an_address_with_no_cluster_is_refused(cluster, tmp_path):
    (tmp_path / "a.txt").write_text("A dull film\n")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        done = verb(
            "predict", RELEASED, "--input", tmp_path / "a.txt", "--ray", address, timeout=90
        )
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("Error: Found no Ray cluster")
