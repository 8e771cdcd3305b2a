import pytest

from factorglass.market.market import Market
from factorglass.mining import MiningSettings, prepare
from factorglass.simulation import simulate_market


@pytest.fixture(scope="session")
def simulation():
    return simulate_market(stocks=300, days=360, seed=0, formula_effects=True)


@pytest.fixture(scope="session")
def market(simulation):
    return Market(simulation.tables)


@pytest.fixture(scope="session")
def ground(market):
    return prepare(market, MiningSettings(population=60, generations=3, rounds=2, horizon=5, shortlist=30))
