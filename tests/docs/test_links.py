import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

ROOT = Path(__file__).parents[2]


def links(page):
    """The file and the anchor of each link or image within the project."""
    addresses = (token.attrGet("href") or token.attrGet("src") for token in page.inline)
    for address in map(urlsplit, filter(None, addresses)):
        if not address.scheme:
            target = page.path.parent / unquote(address.path) if address.path else page.path
            yield target.resolve(), unquote(address.fragment)


def anchors(page):
    titles = (page.tokens[at + 1].content for at, one in enumerate(page.tokens) if one.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_resolves(page, read_page):
    broken = [
        (target, anchor)
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(read_page(target)))
    ]
    assert broken == []


def test_both_readmes_list_every_page(read_page):
    for readme in ROOT.glob("README*.md"):
        listed = {target for target, _ in links(read_page(readme))}
        assert {path.resolve() for path in ROOT.glob("docs/*.md")} - listed == set(), readme.name
