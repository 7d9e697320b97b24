"""The default generator: SmolLM2-135M (Allal et al. 2025, Apache 2.0) continues a list of rows."""

import json
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from keras_skim.errors import SkimError
from keras_skim.generation.decoder import Decoder, Request, Weights
from keras_skim.generation.prompts import TEXTS_A_PROMPT, Prompt, digest
from keras_skim.pretrained.cache import private_folder, write_private
from keras_skim.pretrained.hub import hub_file
from keras_skim.terminal import note, progress
from keras_skim.text.pieces import plain_tokenizer

_VERSION = 1  # Raise this when the same prompt would give other texts.
_BATCH, _MOST_THREADS = 8, 4  # Prompts at a time on a thread. Each thread takes about 300 MB.
_FEWEST_TOKENS, MOST_TOKENS = 20, 40


class UnavailableError(SkimError):
    """The generator could not be downloaded."""


@dataclass(frozen=True)
class LocalGenerator:
    """A Llama-style base model on the Hugging Face hub, at a pinned revision."""

    name: str
    revision: str
    megabytes: int

    def __call__(self, prompts: Sequence[Prompt], cores: int = 1) -> list[list[str]]:
        """Return each prompt's texts. Those that the cache holds are not written again."""
        folder = private_folder("synthetic")
        paths = {p: folder / digest(self.revision, _VERSION, _as_list(p), p.round) for p in prompts}
        texts: dict[Prompt, list[str]] = {}
        for prompt, path in paths.items():
            with suppress(FileNotFoundError, ValueError):
                texts[prompt] = json.loads(path.read_bytes())
        if new := [prompt for prompt in paths if prompt not in texts]:
            cached = f", beside {sum(map(len, texts.values())):,} in the cache" if texts else ""
            note(f"Generator: writing {len(new) * TEXTS_A_PROMPT:,} texts like your rows{cached}")
            with progress("Writing", len(paths)) as show:
                for prompt, written in self._written(new, min(cores, _MOST_THREADS)):
                    write_private(paths[prompt], json.dumps(written).encode())
                    texts[prompt] = written
                    show(len(texts))
        return [texts[prompt] for prompt in prompts]

    def _written(self, prompts: list[Prompt], threads: int) -> Iterator[tuple[Prompt, list[str]]]:
        folder = self._download()
        tokenizer, encode = plain_tokenizer((folder / "tokenizer.json").read_text("utf-8"))
        # In a byte-level vocabulary, this letter stands for a line break. Id 0 ends a document.
        ends = {0} | {n for token, n in tokenizer.get_vocab().items() if "\u010a" in token}
        requests = {prompt: _request(prompt, encode) for prompt in prompts}
        weights, local = Weights.read(folder), threading.local()

        def sample(batch: list[Prompt]) -> list[list[list[int]]]:
            local.decoder = getattr(local, "decoder", None) or Decoder(weights)
            return local.decoder.sample([requests[prompt] for prompt in batch], ends)

        ordered = sorted(
            prompts, key=lambda p: (requests[p].padded_length, requests[p].most_tokens)
        )
        alike = [list(own) for _, own in groupby(ordered, lambda p: requests[p].padded_length)]
        batches = [own[n : n + _BATCH] for own in alike for n in range(0, len(own), _BATCH)]
        pool = ThreadPoolExecutor(threads)
        try:
            with threadpool_limits(1):
                for batch, written in zip(batches, pool.map(sample, batches), strict=True):
                    for prompt, samples in zip(batch, written, strict=True):
                        lines = (tokenizer.decode(ids).partition("\n")[0] for ids in samples)
                        yield prompt, [line.strip() for line in lines]
        finally:
            pool.shutdown(cancel_futures=True)

    def _download(self) -> Path:
        sizes = {"config.json": None, "tokenizer.json": None, "model.safetensors": self.megabytes}
        try:
            paths = [hub_file(self.name, n, "", self.revision, size) for n, size in sizes.items()]
        except SkimError as error:
            raise UnavailableError(str(error).strip()) from error
        return paths[0].parent


SMOLLM = LocalGenerator(
    "HuggingFaceTB/SmolLM2-135M", "93efa2f097d58c2a74874c7e644dbc9b0cee75a2", 269
)


def _as_list(prompt: Prompt) -> str:
    """Write a prompt as the start of a list, whose next item the model then writes."""
    if prompt.examples:
        return "".join(f"- {example}\n" for example in prompt.examples) + "-"
    return f'Messages from users, on the topic "{prompt.topic}":\n\n-'


def _request(prompt: Prompt, encode: Any) -> Request:
    ids = list(encode(text := _as_list(prompt)).ids)
    usual = len(ids) / max(len(prompt.examples), 1)
    most = min(max(round(1.3 * usual), _FEWEST_TOKENS), MOST_TOKENS)
    return Request(ids, int(digest(text, prompt.round), 16), most)
