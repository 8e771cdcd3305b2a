"""A store's studies, and the view that an address asks for."""

import importlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from threading import Lock

from factorglass.errors import StoreError, UserError
from factorglass.explorer.address import Address
from factorglass.explorer.cube import DATES_AT_ONCE, LONGEST_SPAN, Cube
from factorglass.explorer.view import Request, View
from factorglass.explorer.views.stock import TABS
from factorglass.inspection.study import open_study
from factorglass.store.manifest import INPUTS
from factorglass.store.reader import StoreReader

VIEWS = {
    "timeline": "Factors over time",
    "cube": "SHAP cube",
    "picks": "Stocks from factors",
    "portfolio": "Portfolio",
    "stock": "One stock",
}


class Site:
    """`name` is the study shown when an address names none; by default, the store's first."""

    def __init__(self, store: str | os.PathLike[str], name: str | None = None) -> None:
        self._reader, self._lock = StoreReader(store), Lock()
        self._cube = lru_cache(maxsize=2)(lambda name, version: Cube(open_study(store, name, version)))
        if not self.names():
            raise StoreError(f"No study is published in {store}. Start with `factorglass run`.")
        self.default = name or self.names()[0]
        self.request(Address({}))

    def names(self) -> list[str]:
        return [name for name in self._reader.names() if name != INPUTS]

    def request(self, address: Address) -> Request:
        """On the study's latest version, so that a reload shows what a run has just published."""
        name = address.text("study") or self.default
        if name not in self.names():
            self._reader.published(name)
        with self._lock:
            return Request(self._cube(name, max(self._reader.versions(name))), address)

    def warm(self, wait_until_idle: Callable[[], object] = lambda: None) -> None:
        """Open each view once, so that no click waits for a library, a kernel or the last year's files."""
        searches = ["view=picks", "view=portfolio", *(f"view=stock&tab={tab}" for tab in TABS)]
        for search in searches:
            wait_until_idle()
            with suppress(UserError):  # the user gets this message on opening that view
                view_of(self.request(Address.parse(search)))
        request = self.request(Address({}))
        dates = request.cube.dates[-LONGEST_SPAN:]
        for stop in range(len(dates), 0, -DATES_AT_ONCE):
            wait_until_idle()
            days = dates[max(stop - DATES_AT_ONCE, 0) : stop]
            request.cube.slopes(days, request.model)
            request.cube.layers(days, request.model)


def view_of(request: Request) -> View:
    """A view's module loads on first use, since the first page needs only its own."""
    name = request.address.choice("view", VIEWS)
    module = importlib.import_module(f"factorglass.explorer.views.{name}")
    return getattr(module, f"{name}_view")(request)
