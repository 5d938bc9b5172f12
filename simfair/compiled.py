"""How the package's kernels are compiled and spread over the cores."""

import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from ctypes import CFUNCTYPE, c_double
from functools import cache
from inspect import getfile
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")
DAMAGED = (EOFError, UnpicklingError)
REORDER = {"reassoc", "contract"}
SCATTER = 0x5851F42D4C957F2D  # an odd multiplier that mixes a number's bits, for hash tables
_COMPILING: set[str] = set()  # the modules that have compiled functions


def jit(function: F, **options: Any) -> F:
    """Compile on first use and keep the machine code on disk. Kernels release the GIL, so threads scale."""
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    kernel: Any = numba.njit(**options)(_stamped(function))
    kernel._cache = _Cache(function)
    return cast(F, kernel)


def vectorised(function: F) -> F:
    """Like `jit`, but a sum may be reordered to run in vector registers. Its order is fixed on compiling."""
    return jit(function, fastmath=REORDER)


@cache
def pointer(function: Callable[..., Any], signature: Any) -> Any:
    """The function compiled as a first-class one, so that a kernel which is passed it need not be compiled again.

    A user's is not kept on disk, since it may come from a notebook or read globals that have since changed.
    """
    ours = function.__module__.startswith("simfair.")
    compile_ = numba.cfunc(signature, cache=ours, error_model="numpy", fastmath=REORDER)
    try:
        return compile_(_stamped(function) if ours else function)
    except DAMAGED:
        _Cache(function).flush()
        return compile_(function)


class _Cache(FunctionCache):
    """Numba's cache, in which a file cut short by a crash or a full disk counts as missing."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except DAMAGED:
            return self.flush()


class _Announcer(event.Listener):
    """Shows that the wait is for the compiler. Numba compiles one function at a time, and its callees within it."""

    def __init__(self) -> None:
        self._bars: list[ExitStack] = []

    def on_start(self, compiling: event.Event) -> None:
        self._bars.append(ExitStack())
        if len(self._bars) == 1 and isinstance(getattr(compiling.data["dispatcher"], "_cache", None), _Cache):
            from simfair.progress import progress

            self._bars[0].enter_context(progress("Compiling, for the first run only"))

    def on_end(self, compiling: event.Event) -> None:
        self._bars.pop().close()


event.register("numba:compile", _Announcer())


def _stamped(function: F) -> F:
    """Numba names a kernel's cache after it, and sees changes to its own file but not to the files that it calls."""
    sources = b"".join(map(_source, sorted(_reach(function.__module__, set()))))
    _COMPILING.add(function.__module__)
    function.__qualname__ += f"_{crc32(sources):08x}"
    return function


def _reach(module: str, found: set[str]) -> set[str]:
    """The module, and those from which it imports compiled functions, and so on."""
    found.add(module)
    for value in vars(sys.modules[module]).values():
        if callable(value) and (home := getattr(value, "__module__", None)) in _COMPILING - found:
            _reach(home, found)
    return found


@cache
def _source(module: str) -> bytes:
    return Path(getfile(sys.modules[module])).read_bytes()


def inner(function: F) -> F:
    """A step of a kernel's inner loop, compiled into its callers. From Python it runs as it is.

    It must not raise or allocate. Either keeps Numba from dropping the reference counts of its arrays, which then
    cost more than the step.
    """
    _COMPILING.add(function.__module__)
    return register_jitable(error_model="numpy", no_cfunc_wrapper=True, forceinline=True)(function)


class Callbacks:
    """Python functions of three numbers for a kernel to call.

    An exception cannot pass through machine code. So it is kept, the kernel stops when it sees `failed[0]`, and the
    `with` block about the kernel raises it.
    """

    def __init__(self) -> None:
        self.failed, self._raised = np.zeros(1, np.bool_), list[BaseException]()

    def wrap(
        self, function: Callable[[float, float, float], float]
    ) -> Callable[[float, float, float], float]:
        failed, raised = self.failed, self._raised

        def guarded(first: float, second: float, third: float) -> float:
            try:
                return 0.0 if raised else function(first, second, third)
            except BaseException as error:
                failed[0] = True
                raised.append(error)
                return 0.0

        return CFUNCTYPE(*[c_double] * 4)(guarded)

    def __enter__(self) -> None:
        self._raised.clear()
        self.failed[0] = False

    def __exit__(self, *_: object) -> None:
        if self._raised:
            raise self._raised[0]


@inner
def logistic(logit: float) -> float:
    """The logistic function, to 12 digits. It squares, since a call to exp would not be vectorised."""
    x = min(max(logit, -40.0), 40.0) * (-1 / 1024)
    odds = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(10):
        odds *= odds
    return 1 / (1 + odds)


def threads() -> int:
    """How many cores this job may use. A launcher that runs jobs side by side lowers OMP_NUM_THREADS."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()  # it may list nested levels
    asked = int(outermost) if outermost.isdecimal() else 0
    return asked or numba.config.NUMBA_DEFAULT_NUM_THREADS  # type: ignore[attr-defined]


def in_threads(work: Callable[[T], R], tasks: Iterable[T], most: int = sys.maxsize) -> list[R]:
    """`work` on each task, in order, on this job's cores. An error or Ctrl-C cancels the tasks not begun."""
    with ThreadPoolExecutor(min(threads(), most)) as pool:
        return list(pool.map(work, tasks))
