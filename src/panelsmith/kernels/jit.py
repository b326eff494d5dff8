"""The two ways in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS = {"nogil": True, "cache": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile so that sums may be reordered into SIMD lanes; NaN and infinity keep their sense."""
    return cast(Function, njit(fastmath={"reassoc", "contract", "nsz"}, **_OPTIONS)(function))


def ordered_kernel(function: Function) -> Function:
    """Compile with the arithmetic in the order written."""
    return cast(Function, njit(fastmath={"contract"}, **_OPTIONS)(function))
