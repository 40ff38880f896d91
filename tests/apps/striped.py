"""The synthetic study in which trees decide far better than points."""

import runpy
import sys
from pathlib import Path

import frugalfit as ff

sys.path.append(str(Path(__file__).parents[1]))
ff.Explorer(runpy.run_module("stripes")["stripes"]()).servable()
