"""The `predict` verb."""

import os
import re
import sys
from collections import Counter
from pathlib import Path
from typing import get_args

import click

from keras_skim import cli
from keras_skim.data.read_options import ReadOptions
from keras_skim.errors import SkimError
from keras_skim.options import Use
from keras_skim.terminal import note

_DATA_FILE = re.compile(r"\.(csv|tsv|txt|jsonl?|ndjson|xlsx|parquet)(\.gz)?$", re.IGNORECASE)


@click.command(
    short_help="Classify texts, or a file of them.",
    epilog=f"{cli.MODEL_HELP} With its skim.tflite alone, each text is marked easy or hard.",
)
@click.argument("model")
@click.argument("texts", nargs=-1, metavar="[TEXT]...")
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="FILE",
    help="Answer every text in this file: a table, or a .txt file with one text on each line. "
    "Repeat it, or quote a pattern: 'logs/*.csv'.",
)
@click.option(
    "--output",
    type=cli.PATH,
    help="Write the input's table, with the results added, to this .csv or .tsv file. "
    "For several inputs, give a folder.",
)
@click.option(
    "--overwrite", is_flag=True, help="Let --output replace a file that predict did not write."
)
@click.option(
    "--use",
    type=click.Choice(get_args(Use)),
    default="cascade",
    help="Which model answers. 'cascade' sends only the hard texts to the reader, 'skim' "
    "sends none, and 'reader' sends all.",
)
@click.option(
    "--server",
    metavar="URL",
    help="Send the hard texts to this server. MODEL can then be skim.tflite alone. Put the "
    "server's token in KERAS_SKIM_TOKEN.",
)
@click.option(
    "--deadline",
    type=float,
    metavar="SECONDS",
    help="How long to wait for the server on each block of 4,096 texts, before using the skim "
    "model's answers. By default, each request gets 2 seconds, or 30 with an LLM.",
)
@click.option("--ray", metavar="ADDRESS", help="Answer the inputs on this Ray cluster, or 'auto'.")
@cli.llm_url_option
@cli.llm_limit_option
@click.option("--scores", is_flag=True, help="Add every label's probability.")
@cli.json_option
@cli.reading_options
def predict(
    model: str,
    texts: tuple[str, ...],
    inputs: tuple[str, ...],
    output: Path | None,
    overwrite: bool,
    use: Use,
    server: str | None,
    deadline: float | None,
    ray: str | None,
    llm_url: str | None,
    llm_limit: int,
    scores: bool,
    json: bool,
    reading: ReadOptions,
) -> None:
    """Classify texts. Each line has the label, the confidence, and which model answered."""
    from keras_skim.bulk.answers import lines
    from keras_skim.bulk.drift import drift_line, tally
    from keras_skim.runtime.cascade import Cascade, load_for

    if texts and (server, deadline, llm_url) == (None, None, None):
        cascade = load_for(texts, use, model)
    else:
        cascade = Cascade.load(
            model, server, deadline=deadline, llm_url=llm_url, llm_limit=llm_limit
        )
    if bool(texts) == bool(inputs):
        raise SkimError("Give either texts after MODEL, or a file with --input.")
    if texts and (output or ray):
        raise SkimError("--output and --ray are for files: give --input in place of texts.")
    if output and json:
        raise SkimError("--output writes a table and --json prints JSON. Give one of them.")
    if ray and server:
        raise SkimError("--ray runs the reader on the cluster, so it takes no --server.")
    if ray and cascade.reader.llm and use != "skim":
        ray = None
        note("The LLM's key, limit and cache stay on this machine, so --ray is not used.")
    if texts:
        _refuse_file_names(texts)
        counts: Counter[str] = Counter()
        for results in cascade.stream(texts, use, scores=scores):
            print(lines(results, json), end="", flush=True)
            counts.update(tally(cascade, results))
    else:
        from keras_skim.bulk.jobs import JobOptions
        from keras_skim.bulk.run import answer_files

        options = JobOptions(reading.for_model(cascade.labels, cascade.settings), use, json, scores)
        counts = answer_files(cascade, inputs, options, output, ray, overwrite)
    if fallbacks := counts["fallbacks"]:
        note(f"The reader could not be asked about {fallbacks:,} of {counts['rows']:,} texts.")
    if inputs and (drift := drift_line(cascade, counts)):
        note(drift)


def _refuse_file_names(texts: tuple[str, ...]) -> None:
    """Catch a forgotten --input. After `--`, every argument is a text."""
    literal = sys.argv[sys.argv.index("--") :] if "--" in sys.argv else []
    for text in texts:
        exists = os.path.exists(text)  # noqa: PTH110  (Path's own raises for long names.)
        named = _DATA_FILE.search(text) and (exists or not re.search(r"\s|://", text))
        if (named or (exists and re.search(r"\w[./\\]|[./\\]\w", text))) and text not in literal:
            raise SkimError(
                f"{text!r} looks like a file. To answer its rows, put --input before it. "
                "To classify the name itself, put -- before it."
            )


if __name__ == "__main__":
    cli.run(predict)
