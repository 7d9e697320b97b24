"""Answering files block by block, and putting the answers where they belong."""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import groupby
from pathlib import Path

from keras_skim.bulk.jobs import JobOptions, answer, blocks, plan
from keras_skim.data.tables.writing import check_replaceable, writing_table
from keras_skim.runtime.cascade import Cascade
from keras_skim.terminal import note, progress


def answer_files(
    cascade: Cascade,
    inputs: Sequence[str],
    options: JobOptions,
    output: Path | None,
    ray_address: str | None,
    overwrite: bool = False,
) -> Counter[str]:
    """Answer every row, in order, and return their `tally`."""
    jobs = plan(inputs, output, options)
    for job in jobs:
        if job.target and not overwrite:
            check_replaceable(job.target, "predict")
    if ray_address is None:
        answers = (
            (number, part)
            for number, job in enumerate(jobs)
            for block in blocks(job)
            for part in answer(cascade, job, block)
        )
    else:
        from keras_skim.bulk.cluster import answer_on_ray

        answers = answer_on_ray(cascade, jobs, ray_address)

    counts: Counter[str] = Counter()
    # Lines that scroll by show the progress themselves, and would break up a bar.
    with progress("Answering", len(jobs), hidden=not output and sys.stdout.isatty()) as show:
        for number, parts in groupby(answers, key=lambda pair: pair[0]):
            target = jobs[number].target
            table = writing_table(target, "predict", overwrite) if target else None
            with table or nullcontext(sys.stdout) as out:
                for place, (_, part) in enumerate(parts):
                    for line in part.notes:
                        note(line)
                    out.write(part.text if place else part.header + part.text)
                    out.flush()
                    counts.update(part.counts)
                    if part.done:
                        show(number + part.done)
    if output:
        note(f"Wrote {counts['rows']:,} rows to {output}.")
    return counts
