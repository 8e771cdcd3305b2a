import subprocess
import sys
from datetime import date

from factorglass.formulas import parse
from factorglass.mining import Mined
from factorglass.mining.pool import factor_formulas, pool_table
from schemas.mining import MINING_CONTRACTS


def test_a_factor_is_the_rank_of_its_whole_signed_formula():
    pool = [Mined("high - low", sign, "linear", 1, 0.03, 0.02, sign * 0.03, sign * 0.02) for sign in (1, -1)]
    table = pool_table(pool, date(2016, 1, 4), "gp.")
    MINING_CONTRACTS[0].enforce(table)
    assert {name: parse(text) for name, text in factor_formulas(table).items()} == {
        "gp.2016_01": parse("rank(sub(high, low))"),
        "gp.2016_02": parse("rank(neg(sub(high, low)))"),
    }


def test_settings_and_contracts_do_not_load_the_search():
    code = "import sys, factorglass.mining.pool; sys.exit('factorglass.formulas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
