"""What reaches the user's terminal: notes and progress on standard error, and no native noise."""

import os
import re
import shlex
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

_REDIRECTING = threading.RLock()
# Control characters, line breaks, marks that reorder what follows them, and halves of characters.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, keep: str = "") -> str:
    """Spell out control characters, so that a user's text cannot steer the terminal."""
    return _UNSAFE.sub(lambda c: c[0] if c[0] in keep else ascii(c[0])[1:-1], text)


def some(names: Sequence[object], limit: int = 5) -> str:
    """List the first few for a message, and count the rest."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(str, names[:limit])) + more


def some_quoted(names: Iterable[str], limit: int = 8) -> str:
    """Do the same for a user's labels or texts, which are put in quotes and cut short."""
    return some([repr(name[:60]) for name in names], limit)


def shortened(text: str, limit: int) -> str:
    """Cut a text after `limit` characters, and mark the cut."""
    return text if len(text) <= limit else f"{text[:limit]}…"


def note(message: str) -> None:
    """Tell the user one line on standard error."""
    print(printable(message), file=sys.stderr, flush=True)


def command_line(verb: str, *arguments: object) -> str:
    """Return a command that runs a verb with this Python, quoted for the user's shell."""
    python = Path(sys.executable)
    if python.is_relative_to(Path.cwd()) and python.parent != Path.cwd():
        python = python.relative_to(Path.cwd())
    return " ".join(
        map(shell_word, [str(python), "-m", f"keras_skim.{verb}", *map(str, arguments)])
    )


def shell_word(word: str) -> str:
    """Quote a word for the user's shell, if it needs that. cmd.exe does not read single quotes."""
    if sys.platform != "win32" or shlex.quote(word) == word:
        return shlex.quote(word)
    return '"' + word.replace('"', '""') + '"'


@contextmanager
def progress(
    title: str, total: float | None, hidden: bool = False
) -> Iterator[Callable[[float], None]]:
    """Show a bar on a terminal or in a notebook, and yield a function that sets how far it is."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    hidden = hidden or not (console.is_terminal or console.is_jupyter)
    with Progress(console=console, transient=True, disable=hidden, redirect_stdout=False) as bar:
        task = bar.add_task(escape(printable(title)), total=total)
        yield lambda done: bar.update(task, completed=done)


@contextmanager
def silenced() -> Iterator[None]:
    """Discard what native code writes to standard error. No setting quiets TensorFlow's start."""
    if sys.platform == "win32":  # There, Python's console stream would be left a closed handle.
        yield
        return
    with _REDIRECTING, Path(os.devnull).open("wb") as nowhere:
        sys.stderr.flush()
        saved = os.dup(2)
        try:
            os.dup2(nowhere.fileno(), 2)
            yield
        finally:
            sys.stderr.flush()
            os.dup2(saved, 2)
            os.close(saved)
