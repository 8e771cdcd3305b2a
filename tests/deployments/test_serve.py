"""One real `factorglass serve`, with its server and UI. The tests run in order, on one store."""

import shutil
import socket
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from deployments.local_server import HOST, free_port
from deployments.ui_server import AUTH
from factorglass.store.digests import KnownInputs
from factorglass.store.status import study_status
from factorglass.store.store import Store

PASSWORD = "operator:only-for-this-test"
QUIET_CHROMIUM = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


class Patient(httpx.HTTPTransport):
    """The server answers 503 while SQLite is busy. Prefect's own clients then ask again, and so does this."""

    def handle_request(self, request):
        for _ in range(40):
            if (response := super().handle_request(request)).status_code != 503:
                break
            response.read()
            time.sleep(0.25)
        return response


@dataclass
class Served:
    process: object
    url: str
    api: httpx.Client
    store: Store
    until: object
    screenshots: Path

    def deployment(self, name):
        return self.api.get(f"/deployments/name/{name}").raise_for_status().json()

    def runs(self, deployment, *states):
        wanted = {"deployment_id": {"any_": [deployment["id"]]}, "state": {"type": {"any_": states}}}
        return self.api.post("/flow_runs/filter", json={"flow_runs": wanted}).json()

    def completed_run(self, deployment):
        run = self.until(lambda: self.runs(deployment, "COMPLETED", "FAILED", "CRASHED"), pause=1)[0]
        assert run["state_type"] == "COMPLETED", (run["state"]["message"], self.process.output)
        return run

    def stale(self):
        known = KnownInputs.of(self.store, self.store.manifest("inputs"))
        return study_status(self.store, "tiny", known).stale


@pytest.fixture(scope="module")
def served(tiny, run_study, write_inputs, start, until, tmp_path_factory):
    """`tiny` was first run with a --set, on days 5 to 9. The data have since grown, and day 7 was revised."""
    folder, port = tmp_path_factory.mktemp("served"), free_port()
    data = write_inputs(tiny.tables, tiny.days[9])
    run_study(folder / "store", tiny.recipe, "seed=7", data=data, start=tiny.days[5])
    process = start(
        *("factorglass_cli", "serve", "--store", folder / "store", "--port", port),
        *("--data", write_inputs(tiny.corrected(tiny.days[7]), tiny.days[13])),
        *("--daily", tiny.recipe, "--daily-cron", "* * * * *", "--monthly", "none", "--yearly", "none"),
        PREFECT_API_URL=None,
        PREFECT_HOME=str(folder / "prefect"),
        PREFECT_RUNNER_POLL_FREQUENCY="2",
        **{AUTH: PASSWORD},
    )
    until(lambda: process.said("The UI is at"))
    url = f"http://{HOST}:{port}"
    auth = tuple(PASSWORD.split(":"))
    with httpx.Client(base_url=f"{url}/api", auth=auth, timeout=60, transport=Patient()) as api:
        yield Served(process, url, api, Store(folder / "store"), until, folder)


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)
        opened = browser.new_page(viewport={"width": 1300, "height": 1300}, timezone_id="Asia/Shanghai")
        opened.set_default_timeout(90_000)
        opened.route(lambda url: urlsplit(url).hostname != HOST, lambda route: route.abort())
        yield opened
        browser.close()


def log_in(page, served):
    page.goto(served.url)
    page.locator("input[type=password]").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Deployments").wait_for()


def test_a_schedule_fires_and_adds_only_the_missing_dates(served, tiny):
    daily = served.deployment("update/daily-update")
    served.until(lambda: served.runs(daily, "PENDING", "RUNNING", "COMPLETED", "FAILED"), pause=1)
    served.api.post(f"/deployments/{daily['id']}/pause_deployment").raise_for_status()
    assert served.completed_run(daily)["auto_scheduled"]
    before, after = served.store.manifest("tiny", 1), served.store.manifest("tiny")
    assert list(after.dates) == tiny.days[5:14]
    assert after.recipe["seed"] == 7
    assert {entry for entry in before.files() if entry[1].date} < set(after.files())
    assert [(span.first, span.last) for span in served.stale()] == [(tiny.days[6], tiny.days[9])]


def test_a_backfill_from_the_form_is_published(served, tiny, page):
    backfill = served.deployment("backfill/backfill")
    log_in(page, served)
    page.goto(f"{served.url}/deployments/deployment/{backfill['id']}/run")
    page.get_by_role("textbox", name="recipe").fill("tiny")
    for field, day in (("start", tiny.days[2]), ("end", tiny.days[9])):
        page.get_by_role("button", name=field, exact=True).click()
        page.get_by_placeholder("yyyy-MM-dd").fill(str(day))
        page.keyboard.press("Enter")
        page.keyboard.press("Escape")
        page.get_by_role("dialog").wait_for(state="detached")
    page.get_by_role("button", name="Add item").click()
    page.get_by_role("tabpanel", name="Form").get_by_role("textbox").nth(1).fill("execution.workers=1")
    page.screenshot(path=served.screenshots / "form.png")
    with page.expect_response("**/create_flow_run"):
        page.get_by_role("button", name="Submit").click()
    page.goto("about:blank")

    run = served.completed_run(backfill)
    assert run["parameters"]["settings"] == ["execution.workers=1"]
    published = served.store.manifest("tiny")
    assert list(published.dates) == tiny.days[2:14]
    assert not served.stale()
    page.goto(f"{served.url}/runs/flow-run/{run['id']}")
    page.get_by_role("tab", name="Artifacts").click()
    for key in ("tiny-progress", "tiny-summary", "tiny-figures"):
        page.get_by_text(key).first.wait_for()
    page.screenshot(path=served.screenshots / "run.png")
    assert served.api.get("/artifacts/tiny-progress/latest").json()["data"] == 100
    assert f"version {published.version}" in served.api.get("/artifacts/tiny-summary/latest").json()["data"]
    assert '"rank_ic"' in served.api.get("/artifacts/tiny-figures/latest").json()["data"]


def test_a_backfill_is_cancelled_from_its_page(served, tiny, page):
    backfill, version = served.deployment("backfill/backfill"), served.store.manifest("tiny").version
    form = {"recipe": "tiny", "start": str(tiny.days[0]), "end": str(tiny.days[0])}
    with served.store.in_use(alone=True):  # so the run can't end by itself
        asked = served.api.post(f"/deployments/{backfill['id']}/create_flow_run", json={"parameters": form})
        served.until(lambda: served.runs(backfill, "RUNNING"), pause=1)
        log_in(page, served)
        page.goto(f"{served.url}/runs/flow-run/{asked.json()['id']}")
        page.get_by_role("button", name="Open menu").first.click()
        page.get_by_role("menuitem", name="Cancel").click()
        with page.expect_response("**/set_state"):
            page.get_by_role("button", name="Cancel Flow Run").click()
        page.goto("about:blank")
        served.until(lambda: served.runs(backfill, "CANCELLED"), pause=1)
    assert served.store.manifest("tiny").version == version


def test_the_server_is_private(served):
    assert httpx.post(f"{served.url}/api/flow_runs/filter").status_code == 401
    asking = {"Origin": f"http://{HOST}:1", "Access-Control-Request-Method": "POST"}
    assert "access-control-allow-origin" not in served.api.options("/flows/", headers=asking).headers
    family = [psutil.Process(served.process.pid), *psutil.Process(served.process.pid).children()]
    listening = [one for member in family for one in member.net_connections() if one.status == "LISTEN"]
    assert {one.laddr.ip for one in listening} == {HOST}


def test_a_pools_worker_runs_the_same_deployments(served, tiny, start):
    server = {"PREFECT_API_URL": f"{served.url}/api", "PREFECT_API_AUTH_STRING": PASSWORD}
    options = ("--store", served.store.root, "--pool", "cpu", "--gpu-pool", "gpu")
    deployed = start("factorglass_cli", "serve", *options, **server)
    assert deployed.end() == 0, deployed.output
    listed = served.api.post("/deployments/filter").json()
    assert {one["name"]: one["work_pool_name"] for one in listed} == {
        **dict.fromkeys(("daily-update", "backfill"), "cpu"),
        **dict.fromkeys(("monthly-retrain", "yearly-retrain", "backfill-gpu"), "gpu"),
    }
    schedule = served.deployment("update/daily-update")["schedules"][0]["schedule"]
    assert (schedule["cron"], schedule["timezone"]) == ("30 17 * * 1-5", "Asia/Shanghai")

    backfill = served.deployment("backfill/backfill-gpu")
    form = {"recipe": "tiny", "start": str(tiny.days[1]), "end": str(tiny.days[1])}
    served.api.post(
        f"/deployments/{backfill['id']}/create_flow_run", json={"parameters": form}
    ).raise_for_status()
    worker = start("prefect", "worker", "start", "--pool", "gpu", "--run-once", **server)
    assert worker.end() == 0, worker.output
    served.completed_run(backfill)
    assert min(served.store.manifest("tiny").dates) == tiny.days[1]


def test_ctrl_c_stops_the_server(served):
    served.process.press_ctrl_c()
    assert served.process.wait(15) == 130
    assert "Traceback" not in served.process.output
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((HOST, urlsplit(served.url).port))
