"""The ways in which kernels are compiled.

Neither is parallel: numba's fallback threading layer aborts the process when two Python threads
enter it. Callers run these GIL-free kernels under plain threads instead.

Kernels pass constants to each other as `np.intp(0)` or `np.bool_(True)`: numba would compile the
callee again for each bare literal.
"""

from numba import njit

_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}

kernel = njit(cache=True, _nrt=True, **_OPTIONS)
"""For functions that Python calls, or that allocate. Returning a tuple of arrays to Python would
turn a Ctrl-C during the call into a SystemError."""

helper = njit(cache=True, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)
"""For the inner loops: no allocation, and so no atomic reference counts for threads to contest."""

inline = njit(inline="always", **_OPTIONS)
"""For expressions on tiles, which must stay in registers."""
