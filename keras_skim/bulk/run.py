"""Answering files block by block, and putting the answers where they belong."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import TextIO

from keras_skim.bulk.jobs import answer, blocks, plan
from keras_skim.options import Use
from keras_skim.runtime.cascade import Cascade
from keras_skim.terminal import note, progress


def answer_files(
    cascade: Cascade,
    inputs: Sequence[str],
    text_column: str | None,
    use: Use,
    json: bool,
    output: Path | None,
    ray_address: str | None,
) -> tuple[int, int]:
    """Answer every row, in order, and return how many there were and how many fell back."""
    jobs = plan(inputs, output, text_column, use, json)
    if ray_address is None:
        answers = (
            (number, answer(cascade, job, block))
            for number, job in enumerate(jobs)
            for block in blocks(job)
        )
    else:
        from keras_skim.bulk.cluster import answer_on_ray

        answers = answer_on_ray(cascade, jobs, ray_address)

    rows = fallbacks = 0
    # Lines that scroll by show the progress themselves, and would break up a bar.
    with progress("Answering", len(jobs), hidden=not output and sys.stdout.isatty()) as show:
        for number, parts in groupby(answers, key=lambda pair: pair[0]):
            with _opened(jobs[number].target) as out:
                for place, (_, part) in enumerate(parts):
                    out.write(part.text if place else part.header + part.text)
                    out.flush()
                    rows, fallbacks = rows + part.rows, fallbacks + part.fallbacks
                    show(number + part.done)
    if output:
        note(f"Wrote {rows:,} rows to {output}.")
    return rows, fallbacks


@contextmanager
def _opened(target: Path | None) -> Iterator[TextIO]:
    """Write aside, so that a table is whole or absent, and an older one outlives a failure."""
    if target is None:
        yield sys.stdout
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    target = target.resolve()
    aside = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        # Without the byte-order mark, Excel misreads everything beyond ASCII.
        with aside.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
            if target.exists():
                aside.chmod(target.stat().st_mode)
            yield file
        aside.replace(target)
    finally:
        aside.unlink(missing_ok=True)
