import base64
import re
import zlib

import orjson
import polars as pl
import pytest
import yaml

import factorglass
from factorglass.report import render
from factorglass.simulation import simulate_exposures

SCRIPT = "<script>window.broken=1</script>"
LINK = "<a href='x'>%{x}市值</a>"
SUM = "=1+1"


@pytest.fixture(scope="session")
def awkward_names():
    return SCRIPT, LINK, SUM


@pytest.fixture(scope="session")
def publish(run_study, write_inputs, tmp_path_factory):
    def run(recipe, tables, **options):
        folder = tmp_path_factory.mktemp("reported")
        (folder / "study.yaml").write_text(yaml.safe_dump(recipe, sort_keys=False))
        run_study(folder / "store", str(folder / "study.yaml"), data=write_inputs(tables), **options)
        return factorglass.open(folder / "store").published("study")

    return run


@pytest.fixture(scope="session")
def full_study(publish, small_market, small_market_days):
    """A daily study with every optional table, and awkward names wherever users can give one."""
    industry = small_market.tables["industry"].with_columns(pl.col("level1") + LINK)
    recipe = {
        "factors": ["wp.size", "wp.lagretn", "wp.EP", "wp.age"],
        "formulas": {SCRIPT: "high/low", SUM: "ts_sum(turn,3)", LINK: "close/open"},
        "models": {
            "walker": {"kind": "xgboost", "n_estimators": 5, "max_depth": 2, "max_bin": 16, "chain": "walk"},
            f"{SCRIPT}m": {"kind": "linear", "sectors": [1], "alpha": 20},
        },
        "pruning": {"method": "post", "curve": [0, 1, 2, 4], "refit_on_validation": True},
        "evaluation": {"factors": ["*"]},
        "portfolios": [{"kind": "long", "name": SCRIPT, "capital": 1e8}, {"kind": "long-short"}],
    }
    days = small_market_days
    return publish(recipe, small_market.tables | {"industry": industry}, start=days[-14])


@pytest.fixture(scope="session")
def selection_study(publish):
    """A rolling study without bars, whose stocks have awkward names."""
    panel = simulate_exposures(stocks=120, months=30, factors=7).tables["exposures"]
    recipe = {
        "factors": ["supplied"],
        "label": {"horizon": "next", "daily_percent": False},
        "windows": {"kind": "rolling", "train_months": 12, "fold_months": 3},
        "models": {"logistic": {"kind": "linear", "target": "class"}},
        "selectors": {"best": {"method": "f_test", "grid": [1, 3]}},
    }
    return publish(recipe, {"exposures": panel.with_columns(pl.col("code") + SCRIPT)})


@pytest.fixture(scope="session")
def full_page(full_study):
    return render(full_study)


@pytest.fixture(scope="session")
def figures_of():
    def unpack(page):
        packed = re.search(r'id="figures">([^<]*)<', page)[1]
        return orjson.loads(zlib.decompress(base64.b64decode(packed)))["figures"]

    return unpack
