import pytest

import frugalfit as ff
from data_user import PAYOFFS, User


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


@pytest.fixture
def user(small):
    user = User(ff.DataPage(small.replace(payoffs=None)))
    yield user
    user.state.search.clear()


@pytest.fixture
def searched(user):
    user.load("clean")
    user.state.change(payoffs=PAYOFFS)
    user.state.wait()
    return user
