"""Putting the reader's answers, and then an LLM's, over the skim model's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keras_skim.options import Use
from keras_skim.policy.answers import Answers, Scores
from keras_skim.policy.policy import Policy
from keras_skim.readers import LLMReader, Reader
from keras_skim.readers.protocol import ReaderUnavailableError
from keras_skim.runtime.results import FALLBACK, LLM, READER

Positions = NDArray[np.intp]


class Escalation:
    """The answers to a list of texts. They start as the skim model's, and `run` replaces some.

    Attributes:
        answers: Each text's best answer so far.
        sources: Who gave it: `SKIM`, `READER`, `LLM`, or `FALLBACK` while a better one is owed.
    """

    def __init__(self, texts: list[str], skimmed: Answers, policy: Policy) -> None:
        self._texts, self._policy = texts, policy
        self.answers, self.sources = skimmed, np.zeros(len(texts), np.int8)

    def run(self, use: Use, reader: Reader, all_scores: bool) -> Iterator[int]:
        """Escalate texts. Before each wait for an LLM, yield how many answers are final."""
        sent = (
            self.answers.escalate
            if use == "cascade"
            else np.full(len(self._texts), use == "reader")
        )
        if not len(rows := sent.nonzero()[0]):
            return
        policy, texts = self._policy, [self._texts[row] for row in rows.tolist()]
        self.sources[rows] = FALLBACK
        read = None if isinstance(reader, LLMReader) else _assessed(reader, texts, all_scores)
        if isinstance(read, Answers):  # A server has done the rest.
            self._put(rows, read, np.where(read.by_llm, LLM, READER))
            return
        skim, familiar = policy.recovered(self.answers.scores[rows], self.answers.familiarity[rows])
        asked = np.arange(len(rows))
        if read is not None:
            self._put(rows, policy.escalated(skim, familiar, read, texts), READER)
            if not policy.llm:
                return
            asked = asked[policy.llm_gate(skim, familiar, read) > policy.llm.threshold]
            self.sources[rows[asked]] = FALLBACK
        if not (reader.llm and len(asked)):
            return
        replies = reader.llm.answers([texts[n] for n in asked.tolist()])
        for one in asked[:, None]:
            yield int(rows[one[0]])
            if not np.isnan(reply := next(replies)[None]).any():
                scores = Scores(reply) if read is None else read.take(one)._replace(llm=reply)
                answer = policy.escalated(skim[one], familiar[one], scores, [texts[one[0]]])
                self._put(rows[one], answer, LLM)

    def _put(self, rows: Positions, new: Answers, source: Any) -> None:
        self.sources[rows], parts = source, list(new[:3])
        if True in (missing := np.isnan(new.scores[:, 0])).tolist():  # Quicker than `any` for one.
            self.sources[rows[missing]] = FALLBACK
            rows, parts = rows[~missing], [part[~missing] for part in parts]
        for ours, theirs in zip(self.answers, parts, strict=False):
            ours[rows] = theirs


def _assessed(reader: Reader, texts: list[str], all_scores: bool) -> Scores | Answers:
    """Return the reader's scores, with NaN for the texts that it did not get to."""
    try:
        return reader.assess(texts, all_scores)
    except ReaderUnavailableError as error:
        missing = (0, len(texts) - len(error.answered)), (0, 0)
        return Scores(np.pad(error.answered, missing, constant_values=np.nan))
