"""The three decorators that compile this package's functions with numba.

None is parallel: numba's fallback threading layer aborts the process when two Python threads
enter it. Kernels release the GIL instead, and callers run them under plain threads.

Kernels pass constants to each other as `intp(0)` or `boolean(True)`, because numba would compile
the callee again for each bare literal.

The disk cache is keyed on this package's source, so a kernel must use no constant, function or
named tuple from outside it.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit

from frugalfit.kernels.cache import cache_for

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


def kernel(function: F) -> F:
    """Compile a function that Python calls, or that allocates arrays.

    It should not return a tuple of arrays to Python: numba would turn a Ctrl-C during the call
    into a SystemError.
    """
    return _cached(function, _nrt=True)


def helper(function: F) -> F:
    """Compile an inner loop, which only other compiled functions may call.

    It cannot allocate, and so has no atomic reference counts for threads to contest.
    """
    return _cached(function, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def inline(function: F) -> F:
    """Compile a function into each of its callers, so that its tiles stay in registers."""
    return njit(function, inline="always", **_OPTIONS)


def _cached(function: F, **options: bool) -> F:
    dispatcher = njit(function, **options, **_OPTIONS)
    dispatcher._cache = cache_for(function)
    return dispatcher
