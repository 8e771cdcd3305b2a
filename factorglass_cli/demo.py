"""`factorglass demo`."""

import shlex
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from factorglass_cli.options import console
from factorglass_cli.run import run_request

STOCKS = 2000
DAYS = 330
SCORED_DAYS = 40
# Twice the usual strength, so that two months show what was planted.
SIGNAL = 2.0


def demo(store: Annotated[Path, typer.Option(help="The store's folder.")] = Path("factorglass-demo")) -> None:
    """Simulate a market, run the daily study on it, and write a report."""
    from configs.load import load_recipe
    from configs.request import Request
    from factorglass.simulation import simulate_market

    market = simulate_market(stocks=STOCKS, days=DAYS, signal=SIGNAL)
    planted = ", ".join(market.planted)
    console().print(f"Simulated {STOCKS} stocks for {DAYS} days, with effects planted in {planted}.")
    start = market.tables["bars"]["date"].unique().sort()[-SCORED_DAYS]
    with TemporaryDirectory() as folder:
        market.write(Path(folder))
        run_request(
            Request(store=store.expanduser().resolve(), recipe=load_recipe("daily"), start=start),
            [Path(folder)],
        )
    console().print(f"To look inside it: factorglass explore --store {shlex.quote(str(store))}")
