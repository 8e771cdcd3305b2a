import shutil

import pytest

import factorglass
from factorglass.report.file import refresh_report


@pytest.fixture
def store(selection_study, tmp_path):
    return shutil.copytree(selection_study.store.root, tmp_path / "store")


def test_a_current_report_is_left_alone_and_a_stale_one_replaced(store):
    reader = factorglass.open(store)
    path = refresh_report(reader.published("study"))
    written = path.stat().st_ino
    assert refresh_report(reader.published("study")).stat().st_ino == written
    reader.store.publish(reader.published("study").manifest)
    assert "This is version 2" in refresh_report(reader.published("study")).read_text(encoding="utf-8")


def test_the_command_writes_every_report_or_one_file(store, command, tmp_path):
    shutil.rmtree(store / "reports")
    assert command("report", "--store", store).returncode == 0
    assert [path.name for path in (store / "reports").iterdir()] == ["study.html"]
    output = tmp_path / "new" / "报告.html"
    assert command("report", "study", "--store", store, "--output", output).returncode == 0
    assert "Feature selection" in output.read_text(encoding="utf-8")


@pytest.mark.parametrize(("name", "cause"), [("stduy", "Nearest: study"), ("inputs", "is no study")])
def test_a_wrong_name_gets_one_message(store, command, name, cause):
    done = command("report", name, "--store", store)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert cause in done.stderr
