"""The README and the manual, parsed. A test that takes `page` runs once for each."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Block:
    language: str
    source: str
    line: int


class Page:
    def __init__(self, path):
        self.path, self.text = path, path.read_text("utf-8")
        self.tokens = MarkdownIt().enable("table").parse(self.text)
        self.inline = [child for token in self.tokens for child in token.children or ()]
        fences = (token for token in self.tokens if token.type == "fence")
        self.blocks = [Block(fence.info, fence.content, fence.map[0] + 1) for fence in fences]


@pytest.fixture(scope="session")
def read_page():
    """`read_page("docs/store.md")`, or a whole path."""
    return cache(lambda path: Page(ROOT / path))


@pytest.fixture(
    params=sorted(str(path.relative_to(ROOT)) for path in (*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")))
)
def page(request, read_page):
    return read_page(request.param)
