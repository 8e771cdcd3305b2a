import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from factorglass.errors import UserError
from factorglass.explorer.address import Address
from factorglass.explorer.export import csv_bytes
from factorglass.explorer.site import Site
from factorglass.explorer.views.stock import TABS
from factorglass.fitting.forecasts import forecast_shap

SLICES = [
    {"slice": "all", "rows": "month", "columns": "family"},
    {"slice": "all", "rows": "stock"},
    {"slice": "date"},
    {"slice": "stock", "rows": "week"},
    {"slice": "factor", "rows": "stock", "columns": "day"},
]
ADDRESSES = [
    *({"view": view} for view in ("timeline", "cube", "picks", "portfolio")),
    *({"view": "cube", **cut} for cut in SLICES),
    *({"view": "stock", "tab": tab} for tab in TABS),
]


@pytest.mark.parametrize("address", ADDRESSES, ids=str)
def test_every_view_has_a_finding_and_an_export(open_view, daily_site, panel_site, address):
    for site, model in ((daily_site, "xgboost-pruned"), (daily_site, "linear"), (panel_site, None)):
        view = open_view(site, model=model, span=5, **address)
        assert view.section.finding.endswith(".")
        assert "nan" not in view.section.finding
        assert csv_bytes(view.export()).count(b"\n") > 1


def test_only_hindsight_is_called_so(open_view, daily_site, panel_site):
    marked = {
        view: open_view(daily_site, view=view).section.hindsight
        for view in ("timeline", "cube", "picks", "stock")
    }
    assert marked == {"timeline": True, "cube": True, "picks": False, "stock": False}
    assert open_view(daily_site, view="stock", basis="hindsight").section.hindsight
    assert not open_view(panel_site, view="timeline").section.hindsight


def test_a_linear_slope_is_the_coefficient_times_the_deviation(open_view, daily_site, daily_study):
    rows = open_view(daily_site, model="linear", factors="wp.size").export()
    returns = daily_study.table("factor_returns").filter(model="linear", factor="wp.size").collect()
    spread = daily_study.table("features", rows["date"]).group_by("date").agg(pl.col("wp.size").std(ddof=0))
    np.testing.assert_allclose(
        rows["slope"], returns["value"] * spread.collect().sort("date")[:, 1], rtol=1e-4
    )


def test_the_strongest_factors_lie_furthest_out(open_view, daily_site):
    rows = open_view(daily_site).export().filter(pl.col("date") == pl.col("date").max()).sort("slope")
    assert rows["rank"].is_sorted()
    assert (rows["rank"].sign() == rows["slope"].sign()).all()
    assert rows["rank"].max() == (rows["slope"] > 0).sum()


def test_the_cube_equals_means_of_the_published_tables(open_view, daily_site, daily_study):
    rows = open_view(daily_site, view="cube", model="xgboost", rows="sector").export()
    keys, table = ["date", "code"], daily_study.table
    expected = (
        table("shap")
        .filter(model="xgboost")
        .join(table("fitted"), [*keys, "model"])
        .join(table("labels"), keys, "left")
        .join(table("features").select(*keys, pl.col("level1").fill_null("unclassified")), keys)
        .group_by("level1")
        .agg(pl.col("value", "label", "wp.size", "sector").mean())
        .sort("level1")
        .collect()
    )
    assert rows["sector"].to_list() == expected["level1"].to_list()
    ours = rows.select("predicted", "realised", "wp.size", "sector (factor)")
    np.testing.assert_allclose(ours.to_numpy(), expected[:, 1:].to_numpy(), atol=1e-5)


def test_families_and_periods_add_up(open_view, daily_site):
    address = {"view": "cube", "slice": "stock"}
    by_factor, by_family = (
        open_view(daily_site, **address, columns=c).export() for c in ("factor", "family")
    )
    np.testing.assert_allclose(
        by_factor[:, 3:].sum_horizontal(), by_family[:, 3:].sum_horizontal(), atol=1e-5
    )
    across = open_view(daily_site, view="cube", slice="factor", factor="wp.size", rows="stock", columns="day")
    np.testing.assert_allclose(
        across.export().select(map(str, by_factor["day"])).row(0), by_factor["wp.size"]
    )


def test_stocks_are_ranked_by_the_forecast_and_never_by_the_fit(open_view, daily_site, daily_study):
    day, factors = daily_study.dates[10], ["wp.size", "wp.EP"]
    rows = open_view(daily_site, view="picks", date=day, model="xgboost", factors=factors, top=7).export()

    def best(shap):
        return shap.sort(pl.sum_horizontal(factors), descending=True)["code"][:7].to_list()

    assert rows["code"].to_list() == best(forecast_shap(daily_study, day, "xgboost"))
    assert rows["code"].to_list() != best(daily_study.table("shap", [day]).filter(model="xgboost").collect())


def test_a_portfolio_and_its_index_start_from_the_same_close(
    open_view, daily_site, daily_study, small_market
):
    day, entry, end = daily_study.dates[2], daily_study.dates[3], daily_study.dates[8]
    bars = small_market.tables["bars"].filter(pl.col("date").is_between(day, end)).sort("date")
    calm = (pl.col("pre_close") == pl.col("close").shift()).all() & (pl.len() == 7)
    calm &= (pl.col("close") / pl.col("pre_close") - 1).abs().max() < 0.04
    stocks = bars.group_by("code").agg(
        calm=calm,
        traded=pl.col("amount").min(),
        growth=pl.col("close").last() / pl.col("close").shift(-1).first(),
    )
    stocks = stocks.filter("calm").top_k(10, by="traded")
    rows = open_view(daily_site, view="portfolio", date=day, hold=5, codes=stocks["code"].to_list()).export()
    index = small_market.tables["index"].filter(pl.col("date").is_between(entry, end), index_code="000300.SH")
    assert rows["date"].to_list() == index["date"].to_list()
    np.testing.assert_allclose(rows["benchmark"], index["close"] / index["close"][0])
    assert 0.999 < rows["portfolio"][0] < 1  # the commission
    assert rows["portfolio"][-1] == pytest.approx(stocks["growth"].mean(), abs=0.002)


def test_without_bars_a_portfolio_earns_the_supplied_returns(open_view, panel_site, panel_study):
    days = panel_study.dates[:2]
    codes = panel_study.explain(days[0]).codes[:4]
    rows = open_view(panel_site, view="portfolio", date=days[0], hold=2, codes=codes).export()
    growth = panel_study.table("labels", days).group_by("code").agg((pl.col("label") + 1).product()).collect()
    own = growth.filter(pl.col("code").is_in(codes))["label"].mean()
    assert rows.row(-1) == (panel_study.dates[2], pytest.approx(own), pytest.approx(growth["label"].mean()))


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ({"date": "1999-01-04"}, "has no date 1999-01-04. Nearest: 20"),
        ({"view": "stock", "code": "609999"}, "no stock '609999'.*Nearest: "),
        ({"view": "portfolio", "codes": "609999"}, "no stock '609999'.*Nearest: "),
        ({"view": "picks", "factors": "wp.sise"}, "Nearest: wp.size"),
        ({"view": "picks", "top": "1000000"}, "from 1 to 100"),
        ({"span": "-3"}, "from 1 to 250"),
        ({"view": "cub"}, "Nearest: cube"),
        ({"study": "dialy"}, "Nearest: daily"),
        ({"study": "../daily"}, "daily"),
        ({"study": "inputs"}, "no fitted model"),
        ({"code": "9" * 30_000}, "longer than"),
    ],
)
def test_a_wrong_address_gets_a_message(open_view, daily_site, address, message):
    with pytest.raises(UserError, match=message):
        open_view(daily_site, **address)


def test_the_last_date_has_a_ranking_but_no_portfolio_yet(open_view, daily_site, daily_study):
    day = daily_study.dates[-1]
    assert len(open_view(daily_site, view="picks", date=day).export()) == 10
    with pytest.raises(UserError, match="Choose an earlier date"):
        open_view(daily_site, view="portfolio", date=day)


def test_a_study_too_large_to_keep_gives_the_same_cube(daily_site, daily_store, open_view, monkeypatch):
    monkeypatch.setattr("factorglass.explorer.cube._VALUES_KEPT", 1)
    monkeypatch.setattr("factorglass.explorer.cube.DATES_AT_ONCE", 2)
    tight = Site(daily_store)
    assert_frame_equal(open_view(tight, view="cube").export(), open_view(daily_site, view="cube").export())
    assert tight.request(Address({})).cube.dates_kept == 2
