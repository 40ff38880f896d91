"""`python -m frugalfit`."""

from frugalfit.cli import app

app(prog_name="frugalfit")
