import pytest

import frugalfit as ff

DRAW = ("blood draw", 0.3)


@pytest.fixture(scope="session")
def population():
    return ff.populations.simulated(8, "dense", 0.3, seed=3)


@pytest.fixture(scope="session")
def result(population):
    costs = ff.Costs.of(population.prices, dict.fromkeys(["x1", "x2", "x3", "x4"], DRAW))
    return ff.search(population.study(600, 1, costs=costs), workers=1, progress=False)


@pytest.fixture(scope="session")
def path(result):
    return ff.pathway(result, steps=3, progress=False)
