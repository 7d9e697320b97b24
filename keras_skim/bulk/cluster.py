"""The same blocks, answered on Ray Data.

Files are read on the node that runs the command, and the answers come back to it in order, so no
other node needs the files or the model. A block's task writes nothing. When a node dies, Ray runs
its tasks again elsewhere, and each answer still arrives once.
"""

import logging
import os
import pickle
from collections.abc import Generator, Iterator
from functools import cache
from typing import Any

from keras_skim.bulk.jobs import BlockOutput, Job, answer, blocks
from keras_skim.errors import SkimError
from keras_skim.runtime.cascade import Cascade
from keras_skim.terminal import silenced

Batch = dict[str, Any]
_READERS = 4  # Files that are read at once.


def answer_on_ray(
    cascade: Cascade, jobs: list[Job], address: str
) -> Generator[tuple[int, BlockOutput], None, None]:
    """Yield each job's number with each of its blocks' answers, in order."""
    if any(job.options.use != "skim" for job in jobs):
        cascade.predict(["ready"], "reader")  # One that cannot start should say so here, and once.
    ray = _connected(address)
    try:
        from ray.data import DataContext, TaskPoolStrategy, from_items

        context = DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = context.print_on_execution_start = False
        context.target_max_block_size = context.target_min_block_size = 1  # A task for each block.
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)

        absolute = [j._replace(source=_absolute(j.source)) for j in jobs]
        items = [{"item": pickle.dumps(pair)} for pair in enumerate(absolute)]
        here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
        files: Any = from_items(items, override_num_blocks=len(items))
        answers = files.map_batches(
            _read,
            batch_size=None,
            num_cpus=0,
            label_selector=here,
            compute=TaskPoolStrategy(min(_READERS, len(jobs))),
        ).map_batches(
            _answer,
            batch_size=None,
            num_cpus=1,
            fn_args=[[ray.put(cascade.files)]],
        )
        for batch in answers.iter_batches(batch_size=None):
            for number, part in map(pickle.loads, batch["item"]):
                if isinstance(part, SkimError):
                    raise part
                yield number, part
    except ray.exceptions.RayError as error:
        raise SkimError(
            f"The cluster failed: {str(error).strip().splitlines()[-1]} Every node needs the same "
            "keras_skim and Python as this one."
        ) from error
    finally:
        ray.shutdown()


def _connected(address: str) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    # Ray would try a wrong address for seven minutes.
    for name, value in (("RAY_NUM_REDIS_GET_RETRIES", "1"), ("RAY_py_gcs_connect_timeout_s", "5")):
        os.environ.setdefault(name, value)
    try:
        import ray.data
    except ImportError as error:
        raise SkimError("--ray needs the 'ray' extra: pip install 'ray[data]'") from error
    if address.startswith("ray://"):
        raise SkimError(
            "Ray Data cannot use ray://. Run this on one of the nodes, with --ray auto."
        )
    try:
        with silenced():
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise SkimError(
            f"Found no Ray cluster at {address!r} that this machine is a node of. Join one with "
            "ray start, and give its address or 'auto'."
        ) from error
    return ray


def _absolute(source: str) -> str:
    return os.path.abspath(source) if os.path.exists(source) else source  # noqa: PTH100, PTH110


def _read(batch: Batch) -> Iterator[Batch]:
    """A mistake in a file travels in its block's place, so that the rows before it are answered."""
    for number, job in map(pickle.loads, batch["item"]):
        try:
            for block in blocks(job):
                yield {"item": [pickle.dumps((number, job, block))]}
        except SkimError as error:
            yield {"item": [pickle.dumps((number, job, error))]}


def _answer(batch: Batch, model: list[Any]) -> Batch:
    answered: list[bytes] = []
    for number, job, block in map(pickle.loads, batch["item"]):
        try:
            if isinstance(block, SkimError):
                raise block
            answered += [pickle.dumps((number, x)) for x in answer(_opened(model[0]), job, block)]
        except SkimError as error:
            answered.append(pickle.dumps((number, error)))
    return {"item": answered}


@cache
def _opened(reference: Any) -> Cascade:
    """Open the model once in each worker."""
    import ray

    return Cascade.from_files(ray.get(reference))
