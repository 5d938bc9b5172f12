"""The progress of long work, shown only in a terminal."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

T = TypeVar("T")


@cache
def _display() -> Progress:
    console = Console(stderr=True)
    return Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """A bar for the block, which calls the function given with the steps done, 1 by default. Bars may nest."""
    display = _display()
    task = display.add_task(description, total=total)
    display.start()
    try:
        yield lambda steps=1: display.advance(task, steps)
    finally:
        display.remove_task(task)
        if not display.tasks and not display.disable:
            display.stop()


def tracked(description: str, steps: Collection[T]) -> Iterator[T]:
    """Each of `steps`, under a bar."""
    with progress(description, len(steps)) as advance:
        for step in steps:
            yield step
            advance()
