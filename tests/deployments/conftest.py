"""A tiny market and study, and real commands in processes of their own."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pytest

from factorglass.simulation import simulate_market
from factorglass.store.store import Store

RECIPE = """
factors: [wp.size]
formulas: {drift: "ts_mean(close,3)/close", surge: "volume/ts_mean(volume,5)"}
label: {prices: open_to_close, horizon: 1}
models:
  linear: {kind: linear}
  xgboost: {kind: xgboost, max_depth: 2, n_estimators: 5}
"""
PATIENCE_SECONDS = 300


@dataclass
class Tiny:
    tables: dict
    days: list
    """The dates that tests score."""
    data: Path
    recipe: str

    def corrected(self, day):
        """The tables, with that day's volumes revised."""
        revised = pl.when(date=day).then(pl.col("volume", "amount") * 2).otherwise(pl.col("volume", "amount"))
        return self.tables | {"bars": self.tables["bars"].with_columns(revised)}


@pytest.fixture(scope="session")
def tiny(write_inputs, tmp_path_factory):
    tables = simulate_market(stocks=60, days=50).tables
    recipe = tmp_path_factory.mktemp("recipe") / "tiny.yaml"
    recipe.write_text(RECIPE)
    return Tiny(
        tables, tables["bars"]["date"].unique().sort().to_list()[-30:], write_inputs(tables), str(recipe)
    )


@pytest.fixture(scope="session")
def _whole(tiny, run_study, tmp_path_factory):
    store = tmp_path_factory.mktemp("whole") / "store"
    return run_study(store, tiny.recipe, data=tiny.data, start=tiny.days[0]).version


@pytest.fixture(scope="session")
def assert_whole(_whole):
    """Asserts that a store's study has the very files of one undisturbed run on threads over all days."""

    def check(store):
        opened = Store(store)
        manifest = opened.manifest("tiny")
        assert (manifest.tables, manifest.models) == (_whole.tables, _whole.models)
        assert all(opened.is_intact(file) for _, file in manifest.files())

    return check


@pytest.fixture(scope="session")
def _begun(tiny, run_study, tmp_path_factory):
    store = tmp_path_factory.mktemp("begun") / "store"
    run_study(store, tiny.recipe, data=tiny.data, start=tiny.days[0], end=tiny.days[4])
    return store


@pytest.fixture
def store(_begun, tmp_path):
    """With all the inputs, and `tiny` published for its first five days."""
    return Path(shutil.copytree(_begun, tmp_path / "store"))


@pytest.fixture(scope="session")
def until():
    """`until(condition)` returns the condition's first true value."""

    def wait(condition, pause=0.05):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (value := condition()):
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(pause)
        return value

    return wait


class Process(subprocess.Popen):
    """`python -m ...` in a process group of its own, as a terminal would start it."""

    def __init__(self, arguments, log, environment):
        self.log = log
        merged = {name: value for name, value in (os.environ | environment).items() if value is not None}
        with log.open("w") as output:
            line = [sys.executable, "-u", "-m", *map(str, arguments)]
            super().__init__(line, stdout=output, stderr=output, env=merged, start_new_session=True)

    @property
    def output(self):
        return self.log.read_text()

    def said(self, text):
        ended = self.poll() is not None
        assert text in self.output or not ended, self.output
        return text in self.output

    def press_ctrl_c(self):
        os.killpg(self.pid, signal.SIGINT)

    def end(self):
        return self.wait(PATIENCE_SECONDS)


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """`start("factorglass_cli", "run", ..., NAME="value")`. None takes a variable out of the environment."""
    started = []

    def process(*arguments, **environment):
        started.append(Process(arguments, tmp_path_factory.mktemp("process") / "log", environment))
        return started[-1]

    yield process
    for one in started:
        if one.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(one.pid, signal.SIGKILL)
            one.wait()
