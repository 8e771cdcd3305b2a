import pytest

from factorglass.readers.codes import code_in, normalise_code

SPELLINGS = {
    "600000.SH": ["600000", "sh600000", "sh.600000", "600000.XSHG", "600000.ss", "SHSE.600000", "'600000"],
    "000001.SZ": ["1", "1.0", "1.SZ", "SZ#000001", '="000001"', "000001.XSHE", "0.000001", "０００００１"],
    "300750.SZ": [" 300750 ", "300750 CH Equity"],
    "920002.BJ": ["920002", "bj920002"],
    "000001.SH": ["sh000001"],
}


@pytest.mark.parametrize("code", SPELLINGS)
def test_every_spelling_gives_one_code(code):
    assert {normalise_code(text) for text in [code, *SPELLINGS[code]]} == {code}


@pytest.mark.parametrize("ticker", ["AAPL", "BRK.B", "0700.HK", "00700", "7203", "NA", "T00018.SH"])
def test_other_tickers_stay(ticker):
    assert normalise_code(ticker) == ticker


def test_a_bare_index_code_is_shanghais():
    assert [normalise_code(text, index=True) for text in ("300", "399006")] == ["000300.SH", "399006.SZ"]


@pytest.mark.parametrize(
    ("name", "found"),
    [("SH#600000", "SH#600000"), ("600000.SHdaily", "600000.SH"), ("202401", None), ("20240102", None)],
)
def test_code_in_a_name(name, found):
    assert code_in(name) == found
