from factorglass.errors import nearest


def test_the_nearest_name_may_differ_in_case_alone():
    assert nearest("roe", ["size", "close", "ROA", "ROE"]).startswith("Nearest: ROE, ROA")
    assert nearest("ep", ["EP", "ep", "size"]) == "Nearest: ep, EP, size."
    assert nearest("roe", []) == "There are none."
