import pytest

import frugalfit as ff


@pytest.fixture(scope="session")
def small():
    """Heart, with seven candidates, under the paper's criterion."""
    study = ff.example("heart").replace(criterion="crossval")
    return study.replace(excluded=study.variables[7:])


@pytest.fixture
def explorer(small):
    explorer = ff.Explorer(small)
    explorer.__panel__()
    explorer.wait()
    yield explorer
    explorer.search.clear()
