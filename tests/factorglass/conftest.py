import polars as pl
import pytest

import factorglass


@pytest.fixture(scope="session")
def daily_study(daily_store):
    return factorglass.inspection.open_study(daily_store, "daily")


@pytest.fixture(scope="session")
def odd_names():
    """Of the panel's first three factors, and of its first three stocks."""
    return {
        "factors": ["<script>window.hacked=1</script>", "=1+1", "市盈率 a&b=%{x}"],
        "stocks": ["<img src=x onerror=window.hacked=1>", "=1+1", "平安银行"],
    }


@pytest.fixture(scope="session")
def panel_store(run_study, write_inputs, odd_names, tmp_path_factory):
    """`picker`: a rolling blend of two classifiers on supplied factors, with no bars and no sectors.

    The first three factors move returns up, down and in a U.
    """
    market = factorglass.simulation.simulate_exposures(stocks=320, months=16, factors=5, signal=4)
    panel = market.tables["exposures"]
    panel = panel.rename({f"simulated_{at + 1:02}": name for at, name in enumerate(odd_names["factors"])})
    stocks = pl.DataFrame({"code": panel["code"][:3], "name": odd_names["stocks"]})
    store = tmp_path_factory.mktemp("panel") / "store"
    run_study(
        store,
        "monthly-xgboost",
        "windows.min_months=10",
        "windows.folds=1",
        "windows.fold_months=2",
        "models.xgboost={kind: xgboost, target: class, n_estimators: 30, max_depth: 3, learning_rate: 0.2}",
        "models.linear={kind: linear, target: class, alpha: 1}",
        "blend={xgboost: 0.7, linear: 0.3}",
        "evaluation.factors=[]",
        "portfolios=[]",
        data=write_inputs({"exposures": panel, "stocks": stocks}),
        name="picker",
    )
    return store


@pytest.fixture(scope="session")
def panel_study(panel_store):
    return factorglass.inspection.open_study(panel_store, "picker")
