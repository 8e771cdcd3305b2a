"""Chosen stocks, held against an index over the following dates."""

import polars as pl

from factorglass.errors import SettingsError
from factorglass.explorer.holding import benchmarks, hold
from factorglass.explorer.view import Control, LinkedTable, Request, View, by_forecast, number_control
from factorglass.explorer.views.picks import MOST_STOCKS, best_stocks
from factorglass.figures.explorer.stocks import against_benchmark, stock_returns
from factorglass.report.blocks import Chart, Note, Section


def portfolio_view(request: Request) -> View:
    study, day, address = request.study, request.day, request.address
    stocks = study.outcomes([day], request.model)
    codes = _chosen(request, stocks["code"].to_list())
    traded, names = "bars" in study.inputs, benchmarks(study)
    periods, benchmark = address.number("hold", 20 if traded else 6, 1, 250), address.choice("index", names)
    held = hold(study, codes, day, periods, benchmark)
    end, own, other = held.values.row(-1)
    what = f"these {len(codes)} stocks" if codes[1:] else study.label(codes[0])
    finding = (
        f"Chosen on {day} and held from {held.values[0, 0]} to {end}, {what} returned {own - 1:+.2%} against "
        f"{other - 1:+.2%} for "
        f"{names[benchmark]}: {100 * abs(own - other):.2f} points {'ahead' if own >= other else 'behind'}."
    )
    rows = held.stocks.join(stocks, "code", "left", maintain_order="left")
    rows = rows.with_columns(
        name=pl.Series([study.stock_names.get(code) for code in rows["code"]], dtype=pl.String)
    )
    links = [request.stock_link(code) for code in rows["code"]]
    columns = {"code": "Code", "name": "Name", "sector": "Sector", "forecast": ("Forecast", "+.3f")}
    columns |= {"return": ("Return", "+.2%"), "obstacle": "Order held up by"}
    bars = stock_returns(rows["return"], [study.label(code) for code in rows["code"]], links)
    blocks = [
        Chart(
            "The portfolio and its benchmark", against_benchmark(held.values, names[benchmark]), held.rules
        ),
        Chart("Each stock's return", bars, "Click a stock for its waterfall.", half=True),
        LinkedTable("Holdings", rows, columns, half=True, links=links),
        Note("One choice on one date is an example, not a backtest; the study's report tests every date."),
    ]
    controls = [
        request.date_control(study.forecast_dates),
        number_control("hold", "Trading days" if traded else "Dates held", periods, (1, 5, 20, 60, 120)),
        Control("index", "Benchmark", names, benchmark, wide=True),
        request.stock_control("codes", "Stocks", by_forecast(stocks), codes),
    ]
    return View(
        Section("Portfolio", finding, blocks),
        "Shows the returns that followed the date, which no forecast on it had seen.",
        controls,
        lambda: held.values,
        {"Explain the first stock": request.stock_link(codes[0])},
    )


def _chosen(request: Request, known: list[str]) -> list[str]:
    """The stocks in the address, or else those that the chosen factors rank highest."""
    texts = request.address.texts("codes")
    if len(texts) > MOST_STOCKS:
        raise SettingsError(f"A portfolio here holds at most {MOST_STOCKS} stocks, not {len(texts)}.")
    if not texts:
        explained, _, top = best_stocks(request)
        return [explained.codes[row] for row in top]
    return list(dict.fromkeys(request.study.find_stock(text, known, request.day) for text in texts))
