import re

import pytest
from typer.testing import CliRunner

import factorglass
from factorglass_cli.main import app


def explain(store, *arguments):
    line = ["explain", "daily", "--store", store, *arguments]
    return CliRunner().invoke(app, list(map(str, line)), catch_exceptions=False).output


def test_a_stock_is_explained_on_screen_and_in_one_page(
    daily_store, small_market_days, tmp_path, monkeypatch
):
    day = small_market_days[-3]
    scores = factorglass.open(daily_store).table("daily", "scores").filter(date=day, model="xgboost")
    code, score = scores.select("code", "score").collect().row(5)
    monkeypatch.chdir(tmp_path)
    spelling = f"{code[-2:].lower()}{code[:6]}"
    printed = explain(daily_store, "--date", f"{day:%Y%m%d}", "--code", spelling, "--model", "xgboost")
    *parts, total = (float(number) for number in re.findall(r"^ *([+-]\d+\.\d{4})  ", printed, re.MULTILINE))
    assert total == pytest.approx(score, abs=1e-4)
    assert sum(parts) == pytest.approx(total, abs=1e-3)
    assert "simulated market" in printed
    page = tmp_path / f"daily-xgboost-{day}-{code}.html"
    assert page.stat().st_size < 10_000_000
    titles = re.findall(r"<h2>([^<]+)", page.read_text(encoding="utf-8"))
    assert titles == [
        "The stock",
        "LIME",
        "All stocks",
        "Importance",
        "One factor",
        "Interactions",
        "Trees",
        "Sectors",
    ]


def test_a_whole_date_is_explained_in_hindsight(daily_store, small_market_days, tmp_path):
    page = tmp_path / "new" / "day.html"
    printed = explain(daily_store, "--date", small_market_days[-3], "--hindsight", "--output", page)
    assert "never tradable" in printed
    assert "Hindsight, not tradable" in page.read_text(encoding="utf-8")


def test_an_unknown_date_exits_with_2_and_the_nearest(command, daily_store, small_market_days, tmp_path):
    done = command("explain", "daily", "--store", daily_store, "--date", "2099-01-01", cwd=tmp_path)
    assert done.returncode == 2
    assert f"{small_market_days[-1]}." in done.stderr
    assert not list(tmp_path.iterdir())
