"""Compiling the first answer's kernels in two processes, while the server imports the dashboard.

numba compiles one function at a time in a process. The processes leave only machine code, in the
disk cache, where the server waits for it.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from frugalfit.kernels.cache import COMPILERS, lacks

_PARTS = {"reference": "add_trees", "search": "tally_expected"}
"""Each part of the work, and a kernel that it compiles."""


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Start a process for each part that the cache lacks, and end any that outlive the context."""
    # A fault in one costs only time: the server then compiles what is missing, and reports errors.
    silent = subprocess.DEVNULL
    commands = [[sys.executable, "-P", "-m", __name__, x] for x in _PARTS if lacks(_PARTS[x])]
    processes = [
        subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent)
        for command in (commands if os.cpu_count() != 1 else [])
    ]
    COMPILERS.extend(processes)
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def _compile(part: str) -> None:
    """Run one part on the first example, and discard the result."""
    import numpy as np

    from frugalfit.datasets.examples import EXAMPLES, example
    from frugalfit.models.reference.blend import fit_reference
    from frugalfit.models.reference.risks import ReferenceFit
    from frugalfit.scoring.criteria import Reference
    from frugalfit.scoring.pricing import Pricer
    from frugalfit.scoring.subsets import Constraints, pack

    study = example(EXAMPLES[0])
    nothing = pack([0], len(study.variables))
    if part == "reference":
        fit_reference(study)
        Constraints(study).costs(nothing)
        return
    # A linear learner on made-up risks needs none of the other part's kernels.
    criterion = Reference(study.replace(learner="linear"), ReferenceFit(0.25 + study.y / 2))
    tallies = criterion.blank(1)
    criterion.add_rounds(nothing, tallies, 0, 1, np.zeros(1, np.uint8))
    Pricer(study, "tuned")(tallies, 1)


if __name__ == "__main__":
    gc.disable()
    _compile(sys.argv[1])
