import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from factorglass.report import render

QUIET = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
)
DRAW_ALL = "dispatchEvent(new Event('beforeprint'))"


@contextmanager
def opened(text, folder):
    """The page in Chromium, offline. Leaving checks that it asked for nothing and complained of nothing."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    path, complaints = folder / "report.html", []
    path.write_text(text, encoding="utf-8")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET.split())
        page = browser.new_context(offline=True).new_page()
        page.on("request", lambda request: request.url == path.as_uri() or complaints.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        yield page
        assert page.evaluate("window.broken") is None
        assert page.locator("main script, main a").count() == 0
        assert not complaints


def test_every_chart_draws_offline_and_names_stay_text(full_page, awkward_names, tmp_path):
    with opened(full_page, tmp_path) as page:
        page.evaluate(DRAW_ALL)
        assert (
            page.locator(".chart:visible").count()
            == page.locator(".chart:has(.main-svg .trace, .hm)").count()
            > 30
        )
        ticks, cells = (page.locator(kind).all_text_contents() for kind in (".ytick text", "td"))
        assert set(awkward_names) <= set(ticks) & set(cells)
        assert f"{awkward_names[0]}m" in page.locator(".legendtext").all_text_contents()

        factor = page.locator("section", has_text="Factor diagnostics").last
        factor.locator("select").select_option(label=awkward_names[2])
        shown = factor.locator(".option:visible")
        shown.scroll_into_view_if_needed()
        shown.locator(".main-svg").first.wait_for()
        assert shown.locator("h3").text_content() == "ts_sum(turn,3)"


def test_a_stocks_name_stays_text_on_hover(selection_study, awkward_names, tmp_path):
    with opened(render(selection_study), tmp_path) as page:
        swarm = page.locator(".chart[aria-label^='Each stock']").first
        swarm.scroll_into_view_if_needed()
        swarm.locator(".point").first.hover(force=True)
        assert awkward_names[0] in swarm.locator(".hovertext").text_content()
