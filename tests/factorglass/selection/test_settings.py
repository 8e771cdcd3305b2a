import subprocess
import sys

import pytest
from pydantic import TypeAdapter

from factorglass.errors import SettingsError
from factorglass.selection.settings import Selector


def test_defaults_survive_a_round_trip_through_pydantic():
    adapter = TypeAdapter(Selector)
    selector = adapter.validate_python({"method": "forest"})
    assert (selector.rule, selector.grid[0]) == ("above_mean", 1)
    assert adapter.validate_json(adapter.dump_json(selector)) == selector


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "forrest"}, "Nearest: forest"),
        ({"method": "variance", "rule": "fdr"}, "best_k or share"),
        ({"grid": [0.5]}, "whole numbers"),
        ({"grid": 5}, "list of numbers"),
        ({"rule": "fdr", "grid": [5]}, "at most 1"),
        ({"method": "lasso", "grid": [float("nan")]}, "positive"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(SettingsError, match=message):
        Selector(**settings)


def test_imports_nothing_heavy():
    script = "import sys, factorglass.selection.settings; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
