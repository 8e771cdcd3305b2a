"""One spelling for each stock and index: six digits, a dot and the exchange, as in 600000.SH."""

import re
import unicodedata
from functools import lru_cache

_EXCHANGES = {
    **dict.fromkeys(("SH", "SS", "SSE", "SHA", "SHH", "SHSE", "XSHG"), "SH"),
    **dict.fromkeys(("SZ", "SZE", "SHE", "SZSE", "XSHE"), "SZ"),
    **dict.fromkeys(("BJ", "BSE", "BJSE", "XBEI", "XBSE"), "BJ"),
}
_EXCHANGE = "|".join(sorted(_EXCHANGES, key=len, reverse=True))
_PREFIXED = re.compile(rf"(?P<exchange>{_EXCHANGE})[ .#:_-]?(?P<digits>\d{{6}})")
_SUFFIXED = re.compile(rf"(?P<digits>\d{{1,6}})[ ._-]?(?P<exchange>{_EXCHANGE})")
# A bare number, perhaps behind Eastmoney's or NetEase's digit for the exchange, or before Bloomberg's words.
_BARE = re.compile(r"(?:[01]\.?(?=\d{6}))?(?P<digits>\d{1,6})(?:\.0+| C[HGS](?: EQUITY)?)?")
_STOCK_PREFIXES = {
    "SH": ("60", "68", "900", "5"),
    "SZ": ("000", "001", "002", "003", "004", "30", "200", "201", "399", "15", "16"),
    "BJ": ("43", "82", "83", "87", "88", "920"),
}
_INDEX_PREFIXES = {"SH": ("000",), "SZ": ("399",), "BJ": ("899",), "CSI": ("93",), "SI": ("80", "85")}
_IN_NAME = re.compile(
    rf"(?<![A-Z\d])(?:{_EXCHANGE})[.#_-]?\d{{6}}(?!\d)|(?<!\d)\d{{6}}(?!\d)(?:[._-]?(?:{_EXCHANGE}))?"
)
_TICKER = re.compile(r"\^?[A-Z]{1,5}(?:[.-][A-Z]{1,2})?|\d{4,6}\.[A-Z]{1,3}")

INDEX_PATTERN = r"^(000\d{3}\.SH|399\d{3}\.SZ|899\d{3}\.BJ|\w+\.(CSI|SI|WI)|\^.+)$"


@lru_cache(maxsize=2**16)
def normalise_code(text: str, index: bool = False) -> str | None:
    """A Chinese code in our spelling, another market's ticker as it is, and None for a blank.

    A bare 000001 is Ping An Bank, or the Shanghai Composite if `index` is set.
    """
    text = text.strip().lstrip("='").strip("\"' ")
    plain = unicodedata.normalize("NFKC", text).upper()
    if match := _PREFIXED.fullmatch(plain) or _SUFFIXED.fullmatch(plain):
        return f"{match['digits']:0>6}.{_EXCHANGES[match['exchange']]}"
    if match := _BARE.fullmatch(plain):
        digits = match["digits"]
        # A short code that kept its zeros, such as Hong Kong's 00700, has lost none.
        if len(digits) == 6 or not digits.startswith("0"):
            for exchange, prefixes in (_INDEX_PREFIXES if index else _STOCK_PREFIXES).items():
                if digits.zfill(6).startswith(prefixes):
                    return f"{digits:0>6}.{exchange}"
        return digits
    return text or None


@lru_cache(maxsize=16)
def code_in(name: str) -> str | None:
    """The Chinese code inside a file's name or title, as it is spelled there."""
    found = (text for text in _IN_NAME.findall(name.upper()) if normalise_code(text) != text or "." in text)
    return next(found, None)


def ticker_in(stem: str) -> str | None:
    """The stem of a file's name, if it is another market's ticker such as AAPL or 0700.HK."""
    return stem if _TICKER.fullmatch(stem) else None
