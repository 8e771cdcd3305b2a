"""The explorer in headless Chromium: the first view, each click of the path, and the server's peak memory.

Every click after the first view lands on a date that the server hasn't explained yet. Times run until the
browser has drawn every chart on the screen.
"""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.harness import arguments
from factorglass.explorer.views.stock import TABS

_FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
_DRAWN = """before => location.search !== before
    && document.querySelector("main")?.dataset.address === JSON.stringify(location.search)
    && [...document.querySelectorAll(".chart")].every(chart => chart.getBoundingClientRect().top > innerHeight
        || (shown.get(chart) === chart.dataset.figure && chart.querySelector(".main-svg")))"""


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS.split())


@contextmanager
def serving(store: Path, name: str) -> Iterator[tuple[str, psutil.Process]]:
    """`factorglass explore` on a free port: its address and its process."""
    command = [sys.executable, "-m", "factorglass_cli", "explore", name, "--store", str(store), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url = next(word for word in server.stdout.readline().split() if word.startswith("http://"))
            yield url, psutil.Process(server.pid)
        finally:
            server.terminate()


def visit(page: Page, url: str) -> None:
    page.goto(url)
    page.wait_for_function(_DRAWN, arg=None)


def after(page: Page, action: Callable[[], object]) -> None:
    """Do something that changes the address, and wait until its view is drawn."""
    before = page.evaluate("location.search")
    action()
    page.wait_for_function(_DRAWN, arg=before)


def click_link(page: Page, text: str) -> None:
    after(page, page.locator("a", has_text=text).first.click)


def click_shape(page: Page, selector: str, position: int = 0) -> None:
    """Click a dot or a bar with the mouse; Plotly listens on a layer above them."""
    shape = page.locator(selector).nth(position)
    shape.scroll_into_view_if_needed()
    box = shape.bounding_box()
    assert box
    after(page, partial(page.mouse.click, box["x"] + box["width"] / 2, box["y"] + box["height"] / 2))


def choose(page: Page, key: str, option: str) -> None:
    page.locator(f".control-{key} button").first.click()
    after(page, page.get_by_role("option", name=option, exact=True).click)


def path(page: Page) -> dict[str, Callable[[], None]]:
    return {
        "Thread a factor": partial(click_shape, page, ".scatterlayer .point", 7),
        "Rank stocks": partial(click_link, page, "Rank stocks by these factors"),
        "Hold them": partial(click_link, page, "Hold these stocks"),
        "A stock's waterfall": partial(click_shape, page, ".barlayer .point"),
        **{title: partial(click_link, page, title) for title in list(TABS.values())[1:]},
        "The cube": partial(click_link, page, "SHAP cube"),
        "The cube, 250 dates": partial(choose, page, "span", "250"),
        "The cube by family": partial(choose, page, "columns", "family"),
        "Factors over 250 dates": partial(click_link, page, "Factors over time"),
    }


def one_session(browser: Browser, store: Path, name: str, pause: float) -> dict[str, float]:
    page, found = browser.new_page(viewport={"width": 1440, "height": 900}), {}
    started = time.perf_counter()
    with serving(store, name) as (url, server):
        listening = time.perf_counter()
        visit(page, url)
        found["First view, from the command, s"] = time.perf_counter() - started
        found["First view, from opening its address, s"] = time.perf_counter() - listening
        time.sleep(pause)
        peak = 0
        for step, click in path(page).items():
            started = time.perf_counter()
            click()
            found[f"{step}, s"] = time.perf_counter() - started
            peak = max(peak, server.memory_info().rss)
    page.close()
    return found | {"The server's largest memory after a click, MB": peak / 1e6}


def main() -> None:
    parser = arguments(__doc__, repeats=3)
    parser.add_argument("--store", type=Path, required=True)
    parser.add_argument("--name", default="daily")
    parser.add_argument("--pause", type=float, default=8, help="seconds spent reading the first view")
    options = parser.parse_args()
    with chromium() as browser:
        runs = [
            one_session(browser, options.store, options.name, options.pause) for _ in range(options.repeats)
        ]
    print("\n| | Median | Range |\n|---|---|---|")
    for step in runs[0]:
        values = [run[step] for run in runs]
        print(f"| {step} | {statistics.median(values):.3g} | {min(values):.3g} to {max(values):.3g} |")


if __name__ == "__main__":
    main()
