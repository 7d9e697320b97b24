"""The cascade: skim every text, and escalate those on which the gate fires."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_args

import numpy as np

from keras_skim.arguments import check_choice
from keras_skim.data.read_options import AUTOMATIC, ReadOptions
from keras_skim.errors import ServerRefusedError, SkimError, checked_path, wrong_type
from keras_skim.metrics.tradeoff import Floats
from keras_skim.options import DEFAULT_LLM_LIMIT, TextFunction, Use
from keras_skim.policy.answers import Answers
from keras_skim.policy.policy import Policy
from keras_skim.policy.task import several
from keras_skim.readers import KINDS, FunctionReader, Reader, RemoteReader
from keras_skim.readers.chat_classifier import connect
from keras_skim.readers.none import NoReader
from keras_skim.runtime import folder
from keras_skim.runtime.escalation import Escalation
from keras_skim.runtime.manifest import SEEN, TRAINING_FILES, ModelFiles, ModelInfo, damaged
from keras_skim.runtime.results import LLM, Result, results_of
from keras_skim.runtime.skim_file import SkimFile, open_skim

if TYPE_CHECKING:  # Importing these takes time that `predict` need not spend.
    from keras_skim.evaluation.result import Evaluation
    from keras_skim.network.llm import LLMClient
    from keras_skim.policy.seen import Seen
    from keras_skim.suggestion.results import Suggestions
    from keras_skim.suggestion.traffic import Texts

_USES = get_args(Use)
_ROUNDING = 1e-4  # A text's gate may differ this much between a list and a call of its own.


class Cascade:
    """A skim file, and the reader that it escalates to. It is safe to use from several threads.

    Get one from `Cascade.load` or `keras_skim.fit`.

    Attributes:
        skim: The skim model, with its gate and threshold.
        reader: The reader, in this process or behind a server.
        policy: What makes an escalated answer of the two models' probabilities.
        labels: The labels, in the order of the scores.
        has_reader: False for a skim file by itself, which answers every text.
    """

    def __init__(self, skim: SkimFile, reader: Reader, policy: Policy | None = None) -> None:
        self.skim, self.reader = skim, reader
        self.labels: list[str] = skim.info["labels"]
        unknown = "unknown" in skim.info
        learned = unknown and reader.labels == self.labels
        self.policy = policy or Policy(skim.task.multilabel, unknown, learned)
        self._has_llm = "deadline" in skim.info  # Only such a file tells clients to wait longer.
        self.has_reader = not isinstance(reader, NoReader)
        self._files: ModelFiles | None = None

    @classmethod
    def from_files(
        cls, files: ModelFiles, reader: Reader | None = None, llm: "LLMClient | None" = None
    ) -> Self:
        """Run a model that is in memory, with its own reader or with one of the user's."""
        info, policy = files.info, files.info.policy
        reader = reader or KINDS[info.reader].load(files.reader, policy.model_labels(info.labels))
        if llm and reader.llm:
            reader.llm.client = llm
        if isinstance(reader, FunctionReader) and info.reader != reader.kind:
            policy = policy.for_another_reader()
        cascade = cls(SkimFile(files.skim), reader, policy)
        cascade._files = files
        return cascade

    @classmethod
    def load(
        cls,
        path: str | Path,
        server: str | None = None,
        *,
        token: str | None = None,
        deadline: float | None = None,
        reader: TextFunction | None = None,
        llm_url: "str | LLMClient | None" = None,
        llm_limit: int | None = DEFAULT_LLM_LIMIT,
    ) -> Self:
        """Open a model.

        Args:
            path: A model folder, or its `skim.tflite`. That file escalates only to a server. With
                no server it answers every text, and marks the hard ones in `Result.escalate`.
            server: The address of `keras-skim serve`. Without one, the reader runs in this process.
            token: The server's bearer token. By default, `KERAS_SKIM_TOKEN`.
            deadline: The most seconds that one `predict` waits for the server. By default it
                waits two seconds for each request, or 30 for an LLM, so that a long list is not
                cut short.
            reader: A function from a list of texts to their probabilities, to read in place of
                the folder's reader.
            llm_url: The OpenAI-compatible API of a reader that is an LLM. `KERAS_SKIM_LLM_KEY`
                holds its key.
            llm_limit: The most requests that this cascade may ever send there, or None for no
                limit. Cached answers are free.
        """
        path = checked_path(path)
        if server is not None and (reader, llm_url) != (None, None):
            raise SkimError(
                "Give either a server, or a reader function or an LLM's address, not both."
            )
        if server is not None:
            skim = open_skim(path)
            return cls(skim, RemoteReader(server, skim.info, token, deadline))
        if token is not None or deadline is not None:
            raise SkimError("A token and a deadline are for a server: give its address too.")
        if _is_skim_file(path) and (reader, llm_url) == (None, None):
            return cls(skim := open_skim(path), NoReader(skim.info["labels"]))
        files = folder.read_model(path)
        info = files.info
        labels = info.policy.model_labels(info.labels)
        own = None if reader is None else FunctionReader(reader, labels, info.policy.task)
        cascade = cls.from_files(files, own, connect(llm_url, llm_limit))
        _check_together(cascade.skim, info, path)
        return cascade

    def predict(
        self, texts: Iterable[str], use: Use = "cascade", *, scores: bool = False
    ) -> list[Result]:
        """Answer each text, in order.

        Args:
            texts: A list, an array or a pandas column of strings.
            use: `skim` escalates no text, and `reader` every one.
            scores: Give each result every label's probability.
        """
        texts = _checked(texts, use)
        if len(texts) != 1:
            return self._results(self._answer(texts, use, scores), scores) if texts else []
        # For one text, building `Answers` would take longer than the skim model does.
        row, gate, familiarity, chosen = alone = self.skim.alone(texts[0])
        if scores or use == "reader" or (use == "cascade" and gate > self.skim.threshold):
            skimmed = self.skim.answers(*alone)
            return self._results(self._answer(texts, use, scores, skimmed), scores)
        llm = False if self._has_llm else None
        hard = None if self.has_reader else gate > self.skim.threshold
        if chosen is None:
            best = row.argmax()
            label, confidence = self.labels[best], row.item(best)
            return [Result(label, confidence, gate, "skim", familiarity, [label], None, llm, hard)]
        label, confidence, labels = several(self.labels, row.tolist(), chosen)
        return [Result(label, confidence, gate, "skim", familiarity, labels, None, llm, hard)]

    def stream(
        self, texts: Iterable[str], use: Use = "cascade", *, scores: bool = False
    ) -> Iterator[list[Result]]:
        """Yield the results of `predict` in parts, so that none waits for a later LLM request."""
        if not (self.reader.llm and (texts := _checked(texts, use))):
            yield self.predict(texts, use, scores=scores)
            return
        work, start = Escalation(texts, self.skim(texts), self.policy), 0
        for end in chain(work.run(use, self.reader, scores), [len(texts)]):
            if end > start:
                yield self._results(work, scores, slice(start, end))
            start = end

    def predict_proba(self, texts: Iterable[str], use: Use = "cascade") -> Floats:
        """Return `[texts, labels]` probabilities, in the order of `labels`."""
        if texts := _checked(texts, use):
            return self._answer(texts, use, True).answers.scores
        return np.zeros((0, len(self.labels)), np.float32)

    def suggest(self, texts: "Texts", count: int = 200, *, exclude: "Texts" = ()) -> "Suggestions":
        """Choose the texts to label next, and find groups of texts that fit no label well.

        No LLM, server or reader function is asked.

        Args:
            texts: Unlabelled texts, or the path of a file or a capture.
            count: How many to choose.
            exclude: Texts never to choose, or a file of them. The model's own rows never are.

        >>> Cascade.load("export/sst").suggest(["Dull.", "Fun!"], 1, exclude=["fun"]).texts
        ['Dull.']
        """
        from keras_skim.suggestion.pipeline import suggest
        from keras_skim.suggestion.traffic import Traffic

        traffic = Traffic(count, AUTOMATIC.for_model(self.labels, self.settings))
        traffic.add(texts)
        traffic.exclude(exclude)
        return suggest(self, traffic)

    def evaluate(
        self, texts: Iterable[str], labels: Iterable[Any], *, label_separator: str | None = None
    ) -> "Evaluation":
        """Measure the cascade on labelled texts, as the `evaluate` command does.

        Args:
            texts: A list, an array or a pandas column of strings.
            labels: A label for each, or a list of labels. One that the model lacks is a mistake.
            label_separator: What joins the labels in a string. By default, the same as in training.

        >>> Cascade.load("export/sst").evaluate(["A dull, witless mess."], ["negative"]).accuracy
        {'skim': 1.0, 'reader': 1.0, 'cascade': 1.0, 'reader_alone': 1.0}
        """
        from keras_skim.data.sources import from_columns, tell_skipped
        from keras_skim.evaluation.measure import evaluate

        reading = ReadOptions(label_separator=label_separator).for_model(self.labels, self.settings)
        tell_skipped(data := from_columns(texts, labels, reading, self.policy.multilabel))
        return evaluate(self, data.train)

    def calibrate(
        self,
        texts: Iterable[str] | None = None,
        labels: Iterable[Any] | None = None,
        *,
        unseen: bool = False,
        **options: Any,
    ) -> "Cascade":
        """Return a new cascade with another threshold, or with targets for some labels.

        This one does not change, and nothing is written until you `save` the new one.

        Args:
            texts: Texts like those to come. Only `threshold` needs none.
            labels: Their labels. `escalate` and `no_labels` need none.
            unseen: State that the model never learned from these texts, where it has no record
                of those that it did.
            **options: Those of the `calibrate` command: `escalate`, `max_loss`, `no_labels`,
                `recall`, `precision`, `llm_share` or `threshold`.

        Raises:
            SkimError: If the texts are too few, or what is asked cannot be met.

        >>> Cascade.load("export/sst").calibrate(threshold=0.25).skim.threshold
        0.25
        """
        from keras_skim.data.rows import Rows
        from keras_skim.data.sources import cells_of, from_columns
        from keras_skim.policy.calibration import Rule
        from keras_skim.runtime.recalibration import recalibrated

        rule = Rule.for_saved_model(
            self.info.threshold_rule.rule, self.skim.threshold, texts is not None, options
        )
        cells = [] if texts is None else cells_of(texts, "texts")
        if not rule.needs_labels:
            cells = [text for text in cells if text.strip()]
            rows = Rows(cells, [""] * len(cells))
        elif labels is None:
            raise SkimError(
                "This needs the texts' labels. Without any, use escalate, or max_loss with "
                "no_labels=True."
            )
        else:
            reading = AUTOMATIC.for_model(self.labels, self.settings)
            rows = from_columns(cells, labels, reading, self.policy.multilabel).train
        return Cascade.from_files(recalibrated(self, rule, rows, unseen), self.reader)

    def save(self, path: str | Path) -> None:
        """Write a model folder. A loaded model's reports, which quote texts, are not copied."""
        folder.write_model(checked_path(path), folder.with_extras(self.files, TRAINING_FILES))

    @property
    def files(self) -> ModelFiles:
        """The model's files, in memory."""
        if self._files is None:
            raise SkimError(
                "This needs the whole model folder that train wrote, loaded without a server. "
                "A skim file by itself can only answer texts."
            )
        return self._files

    @property
    def info(self) -> ModelInfo:
        """What `model.json` says."""
        return self.files.info

    @property
    def settings(self) -> dict[str, Any]:
        """The options that it was trained with. A skim file by itself records none."""
        return self._files.info.settings if self._files else {}

    @property
    def seen(self) -> "Seen":
        """The record of the texts that the model has used. A deployed folder has an empty one."""
        from keras_skim.policy.seen import Seen

        return Seen.read(folder.with_extras(self.files, [SEEN]).extras.get(SEEN), self.policy)

    @property
    def stale(self) -> bool:
        """Whether a server's last answer came from another model than this one."""
        return isinstance(self.reader, RemoteReader) and self.reader.stale

    def close(self) -> None:
        """Close the connections to the server, if there is one."""
        self.reader.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the model's files, and a reader function. An LLM's address and key stay behind."""
        function = self.reader if isinstance(self.reader, FunctionReader) else None
        return Cascade.from_files, (replace(self.files, folder=None), function)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _answer(
        self, texts: list[str], use: Use, all_scores: bool, skimmed: Answers | None = None
    ) -> Escalation:
        work = Escalation(texts, skimmed or self.skim(texts), self.policy)
        use = "skim" if use == "cascade" and not self.has_reader else use
        try:
            for _ in work.run(use, self.reader, all_scores):
                pass
        except ServerRefusedError as error:
            error.fallback = self._results(work, all_scores)
            raise
        return work

    def _results(self, work: Escalation, scores: bool, rows: slice = slice(None)) -> list[Result]:
        answers, sources = Answers._make(part[rows] for part in work.answers), work.sources[rows]
        results = results_of(answers, sources, self.labels, self.skim.task, scores)
        if self._has_llm:
            for result, source in zip(results, sources.tolist(), strict=True):
                result.llm = source == LLM
        if not self.has_reader:
            for result, hard in zip(results, answers.escalate.tolist(), strict=True):
                result.escalate = bool(hard)
        return results


def load_for(texts: Sequence[str], use: Use, path: str | Path) -> Cascade:
    """Open a model to answer just these texts. Its reader is not kept unless one is escalated."""
    if not _is_skim_file(path := checked_path(path)) and use != "reader":
        files = folder.read_model(path, keep_reader=False)
        _check_together(skim := SkimFile(files.skim), files.info, path)
        if use == "skim" or skim(texts).gate.max() < skim.threshold - _ROUNDING:
            return Cascade(skim, FunctionReader.load(b"", files.info.labels), files.info.policy)
    return Cascade.load(path)


def _is_skim_file(path: Path) -> bool:
    return path.suffix == ".tflite" and not path.is_dir()


def _check_together(skim: SkimFile, info: ModelInfo, path: Path) -> None:
    if (skim.info["labels"], skim.threshold) != (info.labels, info.threshold):
        cause = "model.json and skim.tflite differ in labels or threshold (use calibrate)"
        raise damaged(path, cause)


def _checked(texts: Iterable[str], use: Use) -> list[str]:
    if not (isinstance(use, str) and use in _USES):
        check_choice("use", use, _USES)
    if type(texts) is not list:
        unfit = isinstance(texts, str | bytes | bytearray | Mapping | Set)
        if unfit or not isinstance(texts, Iterable) or getattr(texts, "ndim", 1) != 1:
            raise wrong_type("texts", 'a list of texts or one column, such as ["a text"]', texts)
        texts = list(texts)
    for text in texts:
        if not isinstance(text, str):
            index = next(index for index, other in enumerate(texts) if other is text)
            raise wrong_type(f"In texts, the value at position {index}", "a string", text)
    return texts
