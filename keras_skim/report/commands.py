"""The commands that a report suggests. Each is complete, so that it runs as it is printed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from keras_skim.terminal import command_line

_LONGEST_TEXT = 120


@dataclass(frozen=True)
class Commands:
    """Builds commands from the paths that the user typed. Without those, each method gives None.

    Attributes:
        model: The model's folder.
        training: The arguments that `train` was given, apart from `--out`.
    """

    model: Path | None = None
    training: Sequence[str] | None = None

    def train_again(self) -> str | None:
        """Train on the same files with the same options, into a new folder."""
        if self.training is None or any(word.startswith("/dev/") for word in self.training):
            return None  # A pipe cannot be read twice.
        return command_line("train", *self.training)

    def set_threshold(self, threshold: float) -> str | None:
        """Move the threshold. Given by its value, it needs no rows and so cannot lack any."""
        return self._on_model("calibrate", f"--threshold={threshold:.9g}")

    def explain(self, texts: Iterable[str]) -> str | None:
        """Explain the answer to the first of these texts that fits on a command line."""
        for text in texts:
            if text.isprintable() and len(text) <= _LONGEST_TEXT and not text.startswith("-"):
                return self._on_model("explain", text)
        return None

    def _on_model(self, verb: str, argument: str) -> str | None:
        return None if self.model is None else command_line(verb, self.model, argument)


NO_COMMANDS = Commands()
