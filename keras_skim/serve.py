"""The `serve` verb."""

from pathlib import Path

import click

from keras_skim.arguments import checked_size
from keras_skim.cli import MODEL_HELP, PATH, llm_url_option, run
from keras_skim.errors import checked_path
from keras_skim.options import DEFAULT_LLM_LIMIT


@click.command(short_help="Run the server that answers the hard texts.", epilog=MODEL_HELP)
@click.argument("model")
@click.option(
    "--host",
    default="127.0.0.1",
    help="The address to listen on. To accept other machines, use 0.0.0.0 and set a token in "
    "KERAS_SKIM_TOKEN.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    help="The port to listen on. 0 takes any free one.",
)
@click.option(
    "--workers",
    type=click.IntRange(1),
    default=1,
    help="How many processes to run. Each reads on up to four cores.",
)
@click.option(
    "--no-token",
    is_flag=True,
    help="Require no token, so that anyone who can reach the server can use it.",
)
@click.option(
    "--allow-origin",
    multiple=True,
    metavar="ORIGIN",
    help="Let pages from this site call the server (CORS), e.g. https://example.com. Repeatable.",
)
@click.option("--demo", is_flag=True, help="Also serve a page for trying the model in a browser.")
@click.option(
    "--capture",
    type=PATH,
    metavar="FOLDER",
    help="Store the texts that reach the server in this folder, to train on later.",
)
@click.option(
    "--capture-limit", default="100MB", metavar="SIZE", help="Stop storing texts at this size."
)
@click.option(
    "--cache",
    type=click.IntRange(0),
    default=10_000,
    metavar="N",
    help="Remember the answers to this many recent texts. 0 turns the cache off.",
)
@llm_url_option
@click.option(
    "--llm-limit",
    type=int,
    metavar="N",
    help="Send the LLM at most this many requests while the server runs. By default, at most "
    f"{DEFAULT_LLM_LIMIT:,} each day.",
)
def serve(
    model: str,
    host: str,
    port: int,
    workers: int,
    no_token: bool,
    allow_origin: tuple[str, ...],
    demo: bool,
    capture: Path | None,
    capture_limit: str,
    cache: int,
    llm_url: str | None,
    llm_limit: int | None,
) -> None:
    """Serve the reader over HTTP, for the texts that devices escalate."""
    from keras_skim.data.capture import Capture
    from keras_skim.runtime.cascade import Cascade
    from keras_skim.server.access import access_for
    from keras_skim.server.demo import install_litert
    from keras_skim.server.launch import launch
    from keras_skim.server.service import Service

    access = access_for(host, no_token, list(allow_origin))
    cascade = Cascade.load(model, llm_url=llm_url, llm_limit=llm_limit)
    limit = checked_size("capture_limit", capture_limit)
    llm = cascade.reader.llm.for_server(workers) if cascade.reader.llm else None
    if llm is None:
        cascade.predict(["ready"], "reader")  # One that cannot start says so here, and once.
    kept = Capture(checked_path(capture), limit) if capture else None
    litert = install_litert() if demo else None
    service = Service(cascade.files, access, litert, kept, llm, cache)
    del cascade
    launch(service, host, port, workers)


if __name__ == "__main__":
    run(serve)
