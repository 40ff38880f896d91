import pytest

from data_user import PAYOFFS, User
from frugalfit.dashboard.data_page.page import DataPage


@pytest.fixture
def user(small):
    user = User(DataPage(small.replace(payoffs=None)))
    yield user
    user.state.search.clear()


@pytest.fixture
def searched(user):
    user.load("clean")
    user.state.change(payoffs=PAYOFFS)
    user.state.wait()
    return user
