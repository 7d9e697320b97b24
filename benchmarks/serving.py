"""The server's speed, with and without `--capture`, beside a plain FastAPI handler on ONNX Runtime.

    python benchmarks/serving.py MODEL DATA [--peer TRAIN]

Each request holds one of DATA's test texts. With --peer, MODEL has the default reader and was
trained on TRAIN. Without it, the server's start and its memory under a long load are measured.
"""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import psutil
from load import Load, Started, load, started

from keras_skim import read_data

ROUNDS, SECONDS = 21, 0.25


def megabytes(server: Started) -> float:
    """Return the memory that a server's process holds."""
    return psutil.Process(server.process.pid).memory_info().rss / 1e6


def compare(servers: dict[str, Started], texts: list[str]) -> None:
    """Load the servers in turn, and print each one's median round over that of the first."""
    print("| Connections | Server | Requests a second | Ratio | p50 | p99 |\n" + "|---" * 6 + "|")
    for connections in (1, 8, 32):
        rates = [load(server.port, texts, 300, connections).rate for server in servers.values()]
        rounds: dict[str, list[Load]] = {name: [] for name in servers}
        for _ in range(ROUNDS):
            for name, server in servers.items():
                rounds[name].append(load(server.port, texts, int(SECONDS * rates[0]), connections))
        first = next(iter(rounds.values()))
        for name, loads in rounds.items():
            rate, p50, p99 = sorted(loads)[ROUNDS // 2]
            ratio = median(own.rate / other.rate for own, other in zip(loads, first, strict=True))
            cells = f"{rate:,.0f} | {ratio:.2f} | {p50:.1f} ms | {p99:.1f} ms"
            print(f"| {connections} | {name} | {cells} |", flush=True)


def main() -> None:
    """Print a Markdown table, and then the start and the memory."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--peer", metavar="TRAIN")
    given = parser.parse_args()
    data = read_data(given.data)
    texts = (data.test or data.train).texts
    serve = ("-m", "keras_skim.serve", given.model, "--cache", "0")  # The texts repeat.
    texts = [text for start in range(40) for text in texts[start::40]]  # Rows may be sorted.

    with ExitStack() as stack:
        commands: dict[str, tuple[str, ...]] = {"serve": serve}
        if given.peer:
            commands = {
                "plain": (str(Path(__file__).with_name("plain_server.py")), given.model, given.peer)
            } | commands
            commands["serve --workers 2"] = (*serve, "--workers", "2")
        else:
            commands["capture"] = (
                *serve,
                "--capture",
                stack.enter_context(tempfile.TemporaryDirectory()),
            )
        servers = {name: stack.enter_context(started(*own)) for name, own in commands.items()}
        compare(servers, texts)
        ours = servers["serve"]
        print(f"\nserve: ready in {ours.seconds:.2f} s. It holds {megabytes(ours):.1f} MB")
        if not given.peer:
            load(ours.port, texts, 40_000, 32)
            print(f"After 40,000 more requests: {megabytes(ours):.1f} MB")


if __name__ == "__main__":
    main()
