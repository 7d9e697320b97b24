"""A file to answer, and the work on one block of it. Local runs and clusters share both."""

import glob
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from keras_skim.bulk.answers import lines, table_header, table_rows
from keras_skim.bulk.drift import tally
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.sources import text_blocks
from keras_skim.data.streaming import Block
from keras_skim.data.tables.writing import TABLE_SUFFIXES, check_not_inputs, separator_for
from keras_skim.errors import SkimError, checked_path
from keras_skim.options import Use
from keras_skim.runtime.cascade import Cascade


class JobOptions(NamedTuple):
    """How to read the inputs, which model answers, and what is written."""

    reading: ReadOptions
    use: Use
    json: bool
    scores: bool


class Job(NamedTuple):
    """An input, and the table to write for it. Without one, lines are printed."""

    source: str
    target: Path | None
    options: JobOptions


class BlockOutput(NamedTuple):
    """A block's results as text. `header` starts the table, and `done` is the share of the file."""

    header: str
    text: str
    counts: Counter[str]
    done: float
    notes: tuple[str, ...]


def matching_sources(names: Sequence[str]) -> list[str]:
    """Expand `~` and patterns such as `logs/*.csv`, and refuse a name that matches nothing."""
    return [source for name in names for source in _matches(os.path.expanduser(name))]  # noqa: PTH111


def plan(inputs: Sequence[str], output: Path | None, options: JobOptions) -> list[Job]:
    """Expand patterns, and give each input its own target, which is never an input."""
    sources = matching_sources(inputs)
    targets = _targets(sources, checked_path(output)) if output else [None] * len(sources)
    return [Job(*pair, options) for pair in zip(sources, targets, strict=True)]


def blocks(job: Job) -> Iterator[Block]:
    """Yield an input's blocks, one at least. Only a table needs the cells."""
    for block in text_blocks(job.source, job.options.reading):
        yield block if job.target else block._replace(rows=[])


def answer(cascade: Cascade, job: Job, block: Block) -> Iterator[BlockOutput]:
    """Run the cascade on a block. With an LLM, the answers come in parts, as it gives them."""
    separator = separator_for(job.target, block.separator) if job.target else ""
    scored, start = cascade.labels * job.options.scores, 0
    marked = not cascade.has_reader
    header = table_header(block.columns, separator, scored, marked) if job.target else ""
    for results in cascade.stream(block.texts, job.options.use, scores=job.options.scores):
        end, notes = start + len(results), () if start else block.notes
        if job.target:
            text = table_rows(block.rows[start:end], results, separator)
        else:
            text = lines(results, job.options.json)
        done = block.done if end == len(block.texts) else 0
        yield BlockOutput(header, text, tally(cascade, results), done, notes)
        start = end


def _matches(name: str) -> list[str]:
    if os.path.exists(name):  # noqa: PTH110  (Path's own raises for long names.)
        return [name]
    found = sorted(filter(os.path.isfile, glob.glob(name, recursive=True)))  # noqa: PTH207
    if not found:
        next(text_blocks(name))  # Unless it names a data set, this refuses it before any work.
    return found or [name]


def _targets(sources: list[str], output: Path) -> list[Path]:
    table = output.suffix.lower() in TABLE_SUFFIXES and not output.is_dir()
    if table and len(sources) > 1:
        raise SkimError(f"There are {len(sources)} inputs, so --output must be a folder.")
    if not table and output.suffix and not output.is_dir():
        raise SkimError(f"--output takes a .csv or .tsv file, or a folder, not {output.name}.")
    stems = (Path(Path(source).name.removesuffix(".gz")).stem for source in sources)
    targets = [output] if table else [output / f"{stem}.csv" for stem in stems]
    name, uses = Counter(target.name.casefold() for target in targets).most_common(1)[0]
    if uses > 1:
        raise SkimError(f"{uses} inputs would be written to {name}. Rename one, or run them apart.")
    check_not_inputs(targets, sources)
    return targets
