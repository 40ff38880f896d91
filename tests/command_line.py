"""Running the command line in this process."""

import json
import shlex

import pytest
from typer.testing import CliRunner

from frugalfit.cli.app import app


def run(command, code=0):
    ran = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert ran.exit_code == code, ran.stderr
    return ran


def parsed(ran):
    return json.loads(ran.stdout, parse_constant=pytest.fail)
