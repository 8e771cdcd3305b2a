"""A store's studies, and the view that an address asks for."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from threading import Lock

from factorglass.errors import UserError
from factorglass.explorer.address import Address
from factorglass.explorer.cube import DATES_AT_ONCE, Cube
from factorglass.explorer.studies import first_study, study_names
from factorglass.explorer.view import Request, View
from factorglass.explorer.views.cube import cube_view
from factorglass.explorer.views.picks import picks_view
from factorglass.explorer.views.portfolio import portfolio_view
from factorglass.explorer.views.stock import TABS, stock_view
from factorglass.explorer.views.timeline import timeline_view
from factorglass.inspection.study import open_study
from factorglass.store.reader import StoreReader

VIEWS = {
    "timeline": ("Factors over time", timeline_view),
    "cube": ("SHAP cube", cube_view),
    "picks": ("Stocks from factors", picks_view),
    "portfolio": ("Portfolio", portfolio_view),
    "stock": ("One stock", stock_view),
}


class Site:
    """`name` is the study shown when an address names none; by default, the store's first."""

    def __init__(self, store: str | os.PathLike[str], name: str | None = None) -> None:
        self._reader, self._lock = StoreReader(store), Lock()
        self._cube = lru_cache(maxsize=2)(lambda name, version: Cube(open_study(store, name, version)))
        self.default = first_study(self._reader, name)

    def names(self) -> list[str]:
        return study_names(self._reader)

    def request(self, address: Address) -> Request:
        """On the study's latest version, so that a reload shows what a run has just published."""
        name = first_study(self._reader, address.text("study") or self.default)
        with self._lock:
            return Request(self._cube(name, max(self._reader.versions(name))), address)

    def warm(self, wait_until_idle: Callable[[], object]) -> None:
        """Open each view once, so that no click waits for a library, a kernel or the last year's files."""
        searches = [
            "",
            "view=picks",
            "view=portfolio",
            "view=cube",
            *(f"view=stock&tab={tab}" for tab in TABS),
        ]
        for search in searches:
            with suppress(UserError):  # the user gets this message on opening that view
                view_of(self.request(Address.parse(search)))
            wait_until_idle()
        with suppress(UserError):
            self._read_ahead(self.request(Address({})), wait_until_idle)

    @staticmethod
    def _read_ahead(request: Request, wait_until_idle: Callable[[], object]) -> None:
        dates = request.cube.dates[-request.cube.dates_kept :]
        for stop in range(len(dates), 0, -DATES_AT_ONCE):
            wait_until_idle()
            days = dates[max(stop - DATES_AT_ONCE, 0) : stop]
            request.cube.slopes(days, request.model)
            request.cube.layers(days, request.model)
            if len(dates) - stop < request.study.fits_kept - DATES_AT_ONCE:
                for day in days:
                    request.study.forecast_models(day)


def view_of(request: Request) -> View:
    return VIEWS[request.address.choice("view", VIEWS)][1](request)
