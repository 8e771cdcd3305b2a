import shutil

import pytest

from benchmarks.explorer import chromium
from factorglass.explorer.address import Address, query
from factorglass.explorer.site import Site, view_of


@pytest.fixture(scope="session")
def daily_site(daily_store):
    return Site(daily_store)


@pytest.fixture(scope="session")
def panel_site(panel_store):
    return Site(panel_store)


@pytest.fixture(scope="session")
def open_view():
    """`open_view(site, view="cube", ...)`."""
    return lambda site, **address: view_of(site.request(Address.parse(query(**address))))


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser):
    """A tab that fails its test on a script error, or on a request that leaves this machine."""
    tab, faults = browser.new_page(viewport={"width": 1440, "height": 1000}), []
    tab.set_default_timeout(60_000)
    local = ("http://127.0.0.1:", "file:", "data:", "blob:")
    tab.on("pageerror", faults.append)
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield tab
    assert tab.evaluate("window.hacked") is None
    tab.close()
    assert not faults
