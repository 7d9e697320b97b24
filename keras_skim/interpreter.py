"""A `.tflite` file on LiteRT, safe to call from several threads."""

import json
import threading
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from keras_skim.cores import CORES
from keras_skim.terminal import silenced

MOST_AT_ONCE = min(CORES, 8)
# One text's scores, gate, familiarity and chosen labels.
Outputs = tuple[NDArray[np.float32], float, float | None, list[int] | None]


class Signatures:
    """Runs a file's signatures. Each call resizes the inputs.

    Threads that call at the same time get an interpreter each, up to `MOST_AT_ONCE`. One that is
    never needed is never made, since each holds its own copy of the weights.
    """

    def __init__(self, content: bytes, threads: int = 1) -> None:
        self._content, self._threads = content, threads
        self._idle: list[dict[str, Any]] = []
        self._turns: SimpleQueue[int] = SimpleQueue()  # A semaphore, and quicker than Python's.
        for turn in range(MOST_AT_ONCE):
            self._turns.put(turn)
        with silenced():  # XNNPACK announces itself, once in a process.
            self._idle.append(self._runners())

    def run(self, name: str, **inputs: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """Run a signature, and return its outputs by name."""
        turn = self._turns.get()
        try:
            runners = self._runners()
            outputs = runners[name](**inputs)
            self._idle.append(runners)
            return outputs
        finally:
            self._turns.put(turn)

    def describe(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Run `serving_info`, and return its JSON and its other outputs."""
        outputs = self.run("serving_info", zero=np.zeros(1, np.int32))
        return json.loads(outputs.pop("json").tobytes()), outputs

    def _runners(self) -> dict[str, Any]:
        """Take the signatures of an idle interpreter, or else of a new one."""
        with suppress(IndexError):
            return self._idle.pop()
        interpreter = Interpreter(model_content=self._content, num_threads=self._threads)
        interpreter.allocate_tensors()
        return {n: interpreter.get_signature_runner(n) for n in interpreter.get_signature_list()}


class FixedLength:
    """A skim file's `serving_default` at one length. Resizing takes longer than a sentence does."""

    def __init__(self, content: bytes, length: int) -> None:
        interpreter = Interpreter(model_content=content, num_threads=1)
        (text,) = interpreter.get_input_details()
        outputs = {output["name"]: output["index"] for output in interpreter.get_output_details()}
        interpreter.resize_tensor_input(text["index"], [length])
        interpreter.allocate_tensors()
        self._interpreter, self._lock = interpreter, threading.Lock()
        self._input, self._scores, self._gate = text["index"], outputs["scores"], outputs["gate"]
        self._familiarity, self._chosen = outputs.get("familiarity"), outputs.get("chosen")
        self._text = np.zeros(1, f"U{length}")  # NumPy holds a string as code points and zeros.
        self._points = self._text.view(np.int32)

    def run(self, text: str) -> Outputs:
        """Return a text's scores, gate, familiarity and chosen labels. It may lack the last two."""
        interpreter = self._interpreter
        get = interpreter.get_tensor
        with self._lock:
            self._text[0] = text
            interpreter.set_tensor(self._input, self._points)
            interpreter.invoke()
            return (
                get(self._scores),
                get(self._gate).item(),
                None if self._familiarity is None else get(self._familiarity).item(),
                None if self._chosen is None else get(self._chosen).tolist(),
            )
