import html
import re
from datetime import timedelta

import numpy as np
import plotly.graph_objects as go
import polars as pl
import pytest
from scipy.stats import ttest_1samp

import factorglass
from factorglass.evaluation.headline import headline
from factorglass.report import render
from factorglass.report.sections import explanation, fit, portfolios, selection
from factorglass.simulation import simulate_exposures
from factorglass.store.reader import Published


def findings(page):
    found = re.findall(r'<h2>(.*?)( <span.*?)?</h2>\s*<p class="finding">(.*?)</p>', page)
    return {html.unescape(title): (html.unescape(text), bool(badge)) for title, badge, text in found}


def test_each_section_opens_with_a_finding_and_hindsight_is_labelled(full_page):
    found = findings(full_page)
    hindsight = {
        "Fit to each day's returns",
        "Factor returns",
        "Importance",
        "How each factor acts",
        "Pruning curve",
    }
    others = {"Forecast", "Layers", "Single factors", "Portfolios", "Pruning", "Hyperparameters"}
    assert set(found) == hindsight | others | {"Factor diagnostics", "Data checks", "Settings"}
    assert {title for title, (_, badge) in found.items() if badge} == hindsight
    assert all(text.endswith(".") and not re.search("nan|None", text) for text, _ in found.values())
    assert full_page.index("Simulated market. These") < full_page.index("<h1>")
    assert "also learned from the validation stocks" in full_page
    assert "On paper: it can borrow" in full_page


def test_the_findings_carry_the_published_figures(daily_store):
    study = factorglass.open(daily_store).published("daily")
    found, figures = findings(render(study)), headline(study)
    sectors, models = figures.filter(model="sectors"), figures.filter(pl.col("model") != "sectors")
    assert f"sectors alone explain {sectors['explained'][0]:.1%}" in found["Fit to each day's returns"][0]
    assert f"{models['explained'].max():.1%}" in found["Fit to each day's returns"][0]
    assert f"{models['rank_ic'].max():.3f}" in found["Forecast"][0]


def test_factor_returns_are_tested_over_dates_and_find_the_planted_signs(full_study):
    (section,) = fit.factor_return_sections(full_study)
    (blocks,) = section.blocks[0].options.values()
    t_stats = dict(blocks[-1].rows.select("factor", "t_stat").iter_rows())
    returns = full_study.table("factor_returns").filter(factor="wp.EP").collect()["value"]
    assert t_stats["wp.EP"] == pytest.approx(ttest_1samp(returns, 0).statistic)
    assert t_stats["wp.EP"] > 2 and t_stats["wp.lagretn"] < 0


def test_a_rolling_study_without_bars_shows_what_it_has(selection_study):
    found = findings(render(selection_study))
    assert {"Feature selection", "Layers", "Skipped"} <= set(found)
    assert not {"Fit to each day's returns", "Pruning", "Portfolios", "Data checks"} & set(found)
    assert not any(badge for _, badge in found.values())
    assert "rises with simulated_01" in found["How each factor acts"][0]
    assert "simulated_01, simulated_02 and simulated_04" in found["Importance"][0]


def test_selection_counts_the_planted_factors_every_year(selection_study):
    (section,) = selection.sections(selection_study)
    curve, frequency, layers = section.blocks[1].options["logistic"]
    line = curve.figure["data"][0]
    assert line["x"] == [1, 3] and line["y"][1] > line["y"][0]
    (heatmap,) = frequency.options["best"][0].figure["data"]
    kept = dict(zip(heatmap["y"], heatmap["z"], strict=True))
    assert kept["simulated_01"] == [1] * len(heatmap["x"])
    assert np.sum(heatmap["z"], axis=0).tolist() == [3] * len(heatmap["x"])
    assert [trace["name"] for trace in layers.figure["data"]] == ["best", "(none)"]


def test_a_portfolios_charts_end_at_its_published_values(full_study, awkward_names):
    (section,) = portfolios.sections(full_study)
    blocks = section.blocks[1].options[awkward_names[0]]
    drawn = {block.title: block.figure["data"] for block in blocks if hasattr(block, "figure")}
    days = full_study.table("portfolio_returns").filter(strategy=awkward_names[0]).collect()
    assert drawn["Net value"][0]["y"][-1] == pytest.approx(days["net_value"][-1], rel=1e-4)
    assert min(drawn["Drawdown"][0]["y"]) == pytest.approx(-days["drawdown"].abs().max(), rel=1e-4)
    assert "Where the expected excess return comes from" in drawn
    assert blocks[-1].title == "Rebalances whose limits couldn't all hold"


def test_importance_is_the_mean_over_dates(full_study):
    rows = full_study.table("importance").filter(model="walker", factor="wp.size", method="gain").collect()
    found = explanation.mean_importance(full_study).filter(model="walker", factor="wp.size")
    assert found["gain"][0] == pytest.approx(rows["value"].mean())


def test_plotly_accepts_every_kind_of_figure(full_page, figures_of):
    kinds = {
        str(figure["layout"]["xaxis"]) + str(figure["layout"]["yaxis"]["title"]): figure
        for figure in figures_of(full_page)
    }
    assert all(go.Figure(figure).data for figure in kinds.values())


def test_a_report_is_the_same_every_time(full_study, full_page):
    assert render(full_study) == full_page


@pytest.mark.parametrize("days", [1, 2])
def test_a_study_with_no_known_label_or_only_one(publish, small_market, small_market_days, days):
    recipe = {
        "factors": ["wp.size"],
        "models": {"linear": {"kind": "linear"}},
        "pruning": {"method": "post"},
        "portfolios": [{"kind": "top"}],
    }
    page = render(publish(recipe, small_market.tables, start=small_market_days[-days]))
    assert ("be judged yet" if days == 1 else "over 1 date, too few to test") in page


@pytest.mark.parametrize("others", [{}, {"linear": {"kind": "linear", "target": "class"}}])
def test_a_main_model_that_learns_nothing(publish, others):
    recipe = {
        "factors": ["supplied"],
        "label": {"horizon": "next"},
        "models": others | {"stump": {"kind": "xgboost", "gamma": 1e9, "n_estimators": 2}},
        "selectors": {"best": {"method": "f_test", "grid": [2]}},
        "pruning": {"method": "useless", "curve": [1, 2, 3]},
        "evaluation": {"factors": ["*"]},
    }
    found = findings(render(publish(recipe, simulate_exposures(stocks=100, months=5, factors=4).tables)))
    assert found["Importance"][0] == "stump gives every stock the same value, so no factor matters to it."
    assert ("Forecast" in found) == bool(others)


class Stretched(Published):
    """A study's tables repeated over eight years of dates, with ten times the signals and portfolios."""

    def table(self, table, dates=None):
        rows = super().table(table, dates).collect()
        for name in {"signal", "strategy"} & set(rows.columns):
            rows = pl.concat(rows.with_columns(pl.col(name) + " copy" * copy) for copy in range(10))
        if "year" in rows.columns:
            rows = pl.concat(rows.with_columns(pl.col("year") - back) for back in range(8))
        if dates is None and "date" in rows.columns and table != "group_ic":
            shifts = pl.DataFrame({"back": [timedelta(21 * n) for n in range(140)]})
            rows = rows.join(shifts, how="cross").with_columns(pl.col("date") - pl.col("back")).drop("back")
        return rows.lazy()


def test_eight_years_of_a_hundred_signals_stay_under_ten_megabytes(full_study):
    page = render(Stretched(full_study.store, full_study.manifest))
    assert page.count("RankIC by date</h3>") > 100
    assert len(page.encode()) < 10_000_000


def test_the_layers_finding_says_what_trading_cost(full_study, full_page, awkward_names):
    top = full_study.table("layer_summary").filter(signal=f"{awkward_names[0]}m", portfolio="layer 5")
    traded = top.collect()["annual_traded"].item()
    assert f"Those costs came to {0.002 * traded:.1%} a year." in findings(full_page)["Layers"][0]


def test_only_sampled_dates_of_the_large_tables_are_read(full_study):
    asked = []

    class Watched(Published):
        def table(self, table, dates=None):
            asked.append((table, len(dates or self.manifest.dates)))
            return super().table(table, dates)

    render(Watched(full_study.store, full_study.manifest))
    large = {"shap", "exposures", "features", "scores", "labels", "fitted"}
    assert max(dates for table, dates in asked if table in large) == 12 < len(full_study.manifest.dates)
