"""The standard streams. Standard error gets one line for each note, warning or error."""

import io
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from numba.core import event
from tqdm import tqdm

from hubkit._core import HubkitWarning, printable


def say(message: str) -> None:
    """Write one line to standard error, above any progress bar."""
    tqdm.write(f"hubkit: {printable(message)}", file=sys.stderr)


def warn_once(seen: set[str], message: str) -> None:
    text = " ".join(message.split())
    if text not in seen:
        seen.add(text)
        say(f"warning: {text}")


@contextmanager
def console(with_flags: Callable[[str], str] = str) -> Iterator[None]:
    """Show warnings as single lines, and say so if a kernel has to be compiled."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    seen: set[str] = set()
    notice = event.install_listener("numba:compile", _CompileNotice())
    with warnings.catch_warnings(), notice, _buffered_output():
        warnings.simplefilter("always", HubkitWarning)
        warnings.showwarning = lambda message, *_, **__: warn_once(seen, with_flags(str(message)))
        yield


@contextmanager
def _buffered_output() -> Iterator[None]:
    """Under `python -u`, the rest of a short write is dropped. A buffer writes it, or fails."""
    if not isinstance(getattr(sys.stdout, "buffer", None), io.RawIOBase):
        yield
        return
    number, encoding, errors = sys.stdout.fileno(), sys.stdout.encoding, sys.stdout.errors
    with (
        open(number, "w", buffering=1, encoding=encoding, errors=errors, closefd=False) as stream,
        redirect_stdout(stream),
    ):
        yield


class _CompileNotice(event.Listener):
    """Numba sends this event only for code that it did not find in its cache."""

    def __init__(self) -> None:
        self._first = threading.Lock()

    def on_start(self, event: Any) -> None:
        if self._first.acquire(blocking=False):
            say("compiling kernels for this machine; later runs reuse them and start faster")

    def on_end(self, event: Any) -> None:
        pass
