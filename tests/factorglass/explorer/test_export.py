import csv
import io

import polars as pl

from factorglass.explorer.export import csv_bytes


def test_text_stays_text_and_numbers_stay_numbers():
    names = ["=1+1", " +2", "-3", "@SUM(A1)", "\t=1", "000001", "平安银行", 'a,"b"\n=c', "000001.SZ"]
    content = csv_bytes(pl.DataFrame({"name": names, "=A1": -1.5, "gap": float("nan")}))
    assert content.startswith(b"\xef\xbb\xbf")
    head, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig")))
    assert head == ["name", "'=A1", "gap"]
    assert [row[0] for row in rows] == [*(f"'{name}" for name in names[:6]), *names[6:]]
    assert rows[0][1:] == ["-1.5", ""]
