"""How kernels are compiled."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache

from panelsmith import progress

Function = TypeVar("Function", bound=Callable[..., Any])
# A callee that is not inlined exists twice, alone and optimised again inside its caller. The two
# round differently, and a process calls whichever it met first: the first run would differ.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "forceinline": True}
_REORDERED = {"reassoc", "contract", "nsz"}

compiled_elsewhere: dict[Callable[..., Any], Callable[[], object]] = {}
"""Functions that another process is putting into the cache, each with a call that waits for it."""


def kernel(function: Function) -> Function:
    """Compile so that sums may be reordered into SIMD lanes; NaN and infinity keep their sense."""
    return _cached(function, _REORDERED)


def ordered_kernel(function: Function) -> Function:
    """Compile with the arithmetic in the order written."""
    return _cached(function, {"contract"})


def inner(function: Function) -> Function:
    """Compile a kernel's private helper. That is quicker, but a call from Python would crash."""
    return cast(Function, njit(fastmath=_REORDERED, no_cpython_wrapper=True, **_OPTIONS)(function))


def _cached(function: Function, fastmath: set[str]) -> Function:
    """Compile on first use, and keep the machine code on disk where that is possible."""
    compiled = njit(fastmath=fastmath, **_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the package nor the home folder can be written to
        compiled._cache = _Cache(function)  # as `enable_caching` does with numba's own
    return cast(Function, compiled)


class _Cache(FunctionCache):
    """numba's cache, which survives an upgrade: its index may name a class that is gone."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            found = super().load_overload(signature, context)
            if found is None and (wait := compiled_elsewhere.get(self._py_func)):
                wait()
                found = super().load_overload(signature, context)
            return found
        except (AttributeError, ImportError):
            self.flush()
            return None


class _Announcer(event.Listener):
    """Shows a step while numba compiles. Its lock lets one thread compile at a time."""

    def __init__(self) -> None:
        self._depth = 0
        self._step = ExitStack()

    def on_start(self, _: Any) -> None:
        if not self._depth:
            self._step.enter_context(progress.step("Compiling (on first use only)"))
        self._depth += 1

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if not self._depth:
            self._step.close()


event.register("numba:compile", _Announcer())
