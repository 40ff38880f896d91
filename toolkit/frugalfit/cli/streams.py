"""Ending a command cleanly when its standard output or error is closed or full."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_WRITE_FAULTS = (errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF, errno.EIO)


@contextmanager
def guarded_streams() -> Iterator[None]:
    """Discard what goes to a closed stream, and turn a failed write into exit code 1."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", encoding="utf-8"))
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except OSError as error:
        if error.errno not in _WRITE_FAULTS or error.filename:
            raise
        if error.errno != errno.EPIPE:  # a reader such as `head` has simply had enough
            with suppress(OSError):
                print(f"Error: The output cannot be written: {error.strerror}.", file=sys.stderr)
        # Or Python would fail again, on flushing them at exit.
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise SystemExit(1) from None
