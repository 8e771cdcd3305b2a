import csv
import socket
from concurrent.futures import Future
from urllib.parse import parse_qs, urlsplit

import pytest

from benchmarks.explorer import after, choose, click_link, click_shape, serving, visit
from factorglass.errors import SettingsError, StoreError
from factorglass.explorer.address import query
from factorglass.explorer.app import create_app, start
from factorglass.explorer.site import Site
from factorglass.inspection.document import document


def client_of(site):
    loaded = Future()
    loaded.set_result(site)
    return create_app(loaded).server.test_client()


@pytest.fixture(scope="module")
def daily_url(daily_store):
    with serving(daily_store, "daily") as (url, server):
        assert {one.laddr.ip for one in server.net_connections()} == {"127.0.0.1"}
        yield url


def address(page):
    return parse_qs(urlsplit(page.url).query)


def finding(page):
    return page.locator(".finding").inner_text()


def exported(page):
    with page.expect_download() as download:
        page.get_by_text("Export CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_from_a_factor_to_stocks_to_a_portfolio_to_a_waterfall(page, daily_url, daily_study):
    visit(page, daily_url)
    assert "Simulated market" in page.inner_text("main")
    assert "Hindsight" in page.inner_text("h2")

    click_shape(page, ".scatterlayer .point", 5)
    (factor,), (day,) = address(page)["factors"], address(page)["date"]
    assert factor in finding(page)
    assert factor in page.locator(".legendtext").all_text_contents()

    click_link(page, "Rank stocks by these factors")
    assert "Hindsight" not in page.inner_text("h2")
    choose(page, "top", "5")
    explained = daily_study.explain(day)
    values = explained.values[:, explained.column(factor)]
    ranking = exported(page)
    assert [float(row["contribution"]) for row in ranking] == pytest.approx(sorted(values)[::-1][:5])
    assert page.locator("tbody a").all_text_contents() == [row["code"] for row in ranking]

    click_link(page, "Hold these stocks")
    assert address(page)["codes"] == [row["code"] for row in ranking]
    assert "these 5 stocks" in finding(page)
    assert {"Portfolio", "CSI 300 (000300.SH)"} <= set(page.locator(".legendtext").all_text_contents())

    click_shape(page, ".barlayer .point")
    (code,) = address(page)["code"]
    assert code in [row["code"] for row in ranking]
    assert (
        f"Total {explained.output[explained.row(code)]:+.3g}" in page.locator(".chart").first.text_content()
    )

    shared, sentence = page.url, finding(page)
    after(page, page.go_back)
    assert "these 5 stocks" in finding(page)
    visit(page, shared)
    assert finding(page) == sentence


def test_a_row_of_the_cube_opens_its_stock(page, daily_url):
    visit(page, f"{daily_url}?view=cube&slice=date")
    click_shape(page, ".heatmaplayer image")
    assert page.inner_text("h2").startswith("The stock")
    assert "hindsight fit" in finding(page)


def test_an_unknown_date_gets_a_message_and_a_way_back(page, daily_url, daily_study):
    visit(page, f"{daily_url}?view=stock&date=1999-01-04")
    assert f"Nearest: {daily_study.dates[0]}" in page.get_by_role("alert").inner_text()
    click_link(page, "Start this view again")
    assert page.inner_text("h2") == "The stock"


def test_odd_names_stay_text(page, panel_store, panel_study, odd_names):
    factors, stock = odd_names["factors"], odd_names["stocks"][0]
    with serving(panel_store, "picker") as (url, _):
        visit(page, f"{url}?{query(factors=factors)}")
        assert set(factors) <= set(page.locator(".legendtext").all_text_contents())
        assert {row["factor"] for row in exported(page)} == {factors[0], "'=1+1", factors[2]}
        click_link(page, "Rank stocks by these factors")
        assert address(page)["factors"] == factors
        assert "'=1+1" in exported(page)[0]

        click_link(page, "One stock")
        explained = panel_study.explain(address(page)["date"][0])
        # The lowest forecast is beyond the end of the list, until it is typed.
        for typed in (explained.codes[explained.output.argmin()], stock):
            page.locator(".control-code button").first.click()
            page.get_by_placeholder("Search").fill(typed)
            after(page, page.get_by_role("option", name=typed).click)
            assert typed in finding(page)
        assert all(name in page.locator(".chart").first.text_content() for name in factors)

        click_link(page, "All stocks")
        assert {stock, "'=1+1", "平安银行"} <= {row["name"] for row in exported(page)}


def test_an_explanation_opens_offline_with_odd_names_as_text(page, panel_study, odd_names, tmp_path):
    path, stock = tmp_path / "page.html", odd_names["stocks"][0]
    path.write_text(document(panel_study.explain(panel_study.dates[-1]), stock), encoding="utf-8")
    page.goto(path.as_uri())
    assert stock in page.inner_text("h1")
    for chart in page.locator(".chart:visible").all():
        chart.scroll_into_view_if_needed()
        chart.locator(".main-svg").first.wait_for()
    for title in ("Waterfall", "Beeswarm", "Surrogate tree"):
        assert odd_names["factors"][0] in page.locator(f".chart[aria-label='{title}']").text_content()


@pytest.mark.parametrize("path", ["/", "/export.csv", "/_dash-layout"])
def test_foreign_hosts_are_refused(daily_site, path):
    client = client_of(daily_site)
    statuses = [
        client.get(path, headers={"Host": host}).status_code
        for host in ("localhost:8050", "127.0.0.1:8050", "other.invalid", "localhost.other.invalid")
    ]
    assert statuses == [200, 200, 400, 400]


def test_a_wrong_export_gets_plain_text(daily_site):
    response = client_of(daily_site).get("/export.csv?date=<b>")
    assert (response.status_code, response.mimetype) == (400, "text/plain")


def test_a_port_in_use_and_an_unknown_study_are_named(daily_site, daily_store):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SettingsError, match="--port"):
        start(daily_store, "daily", taken.getsockname()[1])
    with pytest.raises(StoreError, match="Nearest: daily"):
        Site(daily_store, "dialy")
