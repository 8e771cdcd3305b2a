"""What one run has to do, worked out before anything is computed."""

from dataclasses import dataclass
from datetime import date

from configs.request import Request
from factorglass.samples.timeline import Timeline
from factorglass.store.digests import KnownInputs
from factorglass.store.manifest import INPUTS
from factorglass.store.snapshots import input_tables, require_intact
from factorglass.store.store import Store
from factorglass.windows.plan import Schedule, Window
from tasks.jobs import Context
from tasks.request import check_request
from tasks.study import Study


@dataclass(frozen=True)
class Plan:
    request: Request
    context: Context
    known: KnownInputs
    timeline: Timeline
    schedule: Schedule
    dates: list[date]
    """The dates to publish."""

    @property
    def study(self) -> Study:
        return self.context.study

    def published_windows(self) -> list[Window]:
        """The windows whose tables get published: each date's own, or in a rolling study those that score."""
        if self.study.recipe.windows.kind == "daily":
            return [self.schedule.by_day[day] for day in self.dates if day in self.schedule.by_day]
        return self._scorers()

    def _scorers(self) -> list[Window]:
        return list(
            {window.day: window for day in self.dates for window in self.schedule.scorers(day)}.values()
        )

    def windows(self) -> list[Window]:
        """Every window that those dates rest on."""
        return self._with_chains([*self._scorers(), *self.published_windows()])

    def earlier_windows(self) -> list[Window]:
        """The windows that pruning by period looks back on."""
        pruning = self.study.recipe.pruning
        looking = self.windows() if pruning.by_period else []
        return self._with_chains(
            [w for one in looking for w in self.schedule.earlier_period(one, pruning.period_months)]
        )

    def _with_chains(self, windows: list[Window]) -> list[Window]:
        found: dict[date, Window] = {}
        for window in windows:
            link: Window | None = window
            while link and link.day not in found:
                found[link.day] = link
                link = self.schedule.predecessor(link) if self.study.recipe.fitting.is_chained else None
        return [found[day] for day in sorted(found)]

    def sample_dates(self) -> list[date]:
        """Every date that is scored or trained on."""
        windows = [*self.windows(), *self.earlier_windows()]
        return sorted({*self.dates, *(day for window in windows for day in window.train_dates)})


def make_plan(request: Request) -> Plan:
    """Pins one snapshot of the inputs for the whole run."""
    store = Store(request.store)
    store.require()
    snapshot = store.manifest(INPUTS, request.inputs_version)
    require_intact(store, snapshot)
    study, timeline, schedule, dates = check_request(request, input_tables(store, snapshot))
    return Plan(
        request, Context(store, snapshot, study), KnownInputs.of(store, snapshot), timeline, schedule, dates
    )
