"""`python -m frugalfit`."""

from frugalfit.cli.app import app

app(prog_name="frugalfit")
