import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from deployments.local_server import FOR_ONE_COMMAND, HOST, NO_TELEMETRY, free_port, local_server

# Prefect reads its settings when it is first imported, which is while the tests are collected.
PORT = free_port()
os.environ.update(NO_TELEMETRY, PREFECT_HOME=tempfile.mkdtemp(), PREFECT_API_URL=f"http://{HOST}:{PORT}/api")
os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
atexit.register(shutil.rmtree, os.environ["PREFECT_HOME"], ignore_errors=True)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real market data")
    return folder


@pytest.fixture(scope="session")
def prefect_server():
    """A real Prefect server for the whole session. Commands that tests start use it too."""
    with local_server(PORT, FOR_ONE_COMMAND) as wait:
        wait()
        yield os.environ["PREFECT_API_URL"]


@pytest.fixture(scope="session")
def run_study(prefect_server):
    """`run_study(store, recipe, "key=value", ..., data=folder, start=..., end=...)`, in this process."""
    from configs.load import load_recipe
    from configs.request import Request
    from flows.launch import launch
    from flows.records import drain
    from tasks.ingest import ingest_for

    def run(store, recipe, *changes, data=None, name=None, **options):
        request = Request(store=store, recipe=load_recipe(recipe, changes, name), **options)
        return launch(ingest_for(request, [data] if data else [])[0])

    yield run
    drain()


@pytest.fixture(scope="session")
def command(prefect_server):
    """`command("run", "daily", ...)`: the real command line, in its own process."""

    def run(*arguments, **options):
        line = [sys.executable, "-m", "factorglass_cli", *map(str, arguments)]
        return subprocess.run(line, capture_output=True, text=True, **options)

    return run


@pytest.fixture(scope="session")
def write_inputs(tmp_path_factory):
    """`write_inputs(tables, until=day)`: a folder of the tables, as they stood at that day's close."""
    from factorglass.market.tables import known_by

    def write(tables, until=None):
        folder = tmp_path_factory.mktemp("inputs")
        for name, rows in (known_by(tables, until) if until else tables).items():
            rows.lazy().collect().write_parquet(folder / f"{name}.parquet")
        return folder

    return write


@pytest.fixture(scope="session")
def small_market():
    from factorglass.simulation import simulate_market

    return simulate_market(stocks=200, days=290)


@pytest.fixture(scope="session")
def small_market_days(small_market):
    return small_market.tables["bars"]["date"].unique().sort().to_list()


@pytest.fixture(scope="session")
def daily_store(run_study, write_inputs, small_market, small_market_days, tmp_path_factory):
    """A store with `daily` published for the simulated market's last 20 days. Tests must not change it."""
    store = tmp_path_factory.mktemp("daily") / "store"
    run_study(store, "daily", data=write_inputs(small_market.tables), start=small_market_days[-20])
    return store
