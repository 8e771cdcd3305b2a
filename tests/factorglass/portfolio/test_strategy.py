import subprocess
import sys

import pytest
from pydantic import TypeAdapter

from factorglass.errors import SettingsError
from factorglass.portfolio import Strategy


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kind": "csi30"}, "Nearest: csi300"),
        ({"kind": "index"}, "needs `index`"),
        ({"kind": "csi300", "index": "000905.SH"}, "its own benchmark"),
        ({"kind": "top", "max_turnover": 0.1}, "isn't optimised"),
        ({"max_squared_weight": None}, "without a cap"),
        ({"max_deviation": 2}, "`max_deviation` must be a fraction"),
        ({"capital": float("nan")}, "`capital`"),
        ({"rebalance_days": 0}, "`rebalance_days`"),
        ({"styles": "size"}, "list of distinct names"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(SettingsError, match=message):
        Strategy(**settings)


def test_pydantic_reads_it_from_plain_values():
    strategy = TypeAdapter(Strategy).validate_python({"kind": "csi500", "styles": ["size", "beta"]})
    assert (strategy.index_code, strategy.styles) == ("000905.SH", ("size", "beta"))


def test_importing_it_loads_nothing_heavy():
    code = "import sys; from factorglass.portfolio import Strategy; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
