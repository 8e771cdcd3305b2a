import re
import runpy
import shutil
from pathlib import Path

import duckdb
import polars as pl
import pytest

import factorglass
from factorglass.store.manifest import Manifest
from schemas.store_page import with_contracts

PAGE = (Path(__file__).parents[2] / "docs/store.md").read_text("utf-8")


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture
def scores(daily_store, tmp_path, monkeypatch):
    """The scores of a store that stands where the page says."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(daily_store, "factorglass-demo")
    return factorglass.open(daily_store).table("daily", "scores").collect()


def test_the_contracts_are_current():
    assert with_contracts(PAGE) == PAGE, "run `python -m schemas.store_page docs/store.md`"


def test_every_field_of_the_manifest_is_described():
    described = PAGE[PAGE.index("## The manifest") : PAGE.index("## Contracts")]
    assert [field for field in Manifest.model_fields if f"`{field}`" not in described] == []


def test_the_python_examples_read_the_scores(scores):
    with_pandas, with_factorglass, pinning = (run_example(example) for example in examples("python"))
    assert with_pandas["scores"]["score"].tolist() == scores["score"].to_list()
    assert set(with_pandas["newest"]["date"]) == {scores["date"].max()}
    assert with_factorglass["scores"].equals(scores)
    assert pinning["pinned"].with_name("1.keep").exists()


def run_example(source):
    Path("example.py").write_text(source)
    return runpy.run_path("example.py")


def test_the_duckdb_example_reads_the_best_stocks(scores):
    (query,) = examples("sql")
    best = scores.filter(pl.col("model") == "xgboost").sort("date", "score", descending=True).head(10)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        assert database.execute(query).fetchall() == best.select("date", "code", "score").rows()
