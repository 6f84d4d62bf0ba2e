"""The project's Markdown pages, parsed."""

import functools
import itertools
import re
from collections import Counter

from markdown_it import MarkdownIt
from places import ROOT

_PLACES = ("*.md", "docs/**/*.md", "scenarios/README.md", "packages/*/README.md")
PAGES = [page for place in _PLACES for page in sorted(ROOT.glob(place))]


@functools.cache
def blocks(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def spans(page):
    return [span for block in blocks(page) for span in block.children or ()]


def links(page):
    addresses = (each.attrs.get("href") or each.attrs.get("src") for each in spans(page))
    return [each for each in addresses if each and "://" not in each]


def anchors(page):
    """As GitHub makes them."""
    seen = Counter()
    for opening, title in itertools.pairwise(blocks(page)):
        if opening.type == "heading_open":
            text = "".join(each.content for each in title.children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def code(page):
    """Each line of its shell blocks, and each piece of code in its text."""
    scripts = (each.content for each in blocks(page) if each.info == "sh")
    lines = [line for each in scripts for line in each.replace("\\\n", "").splitlines()]
    return lines + [each.content for each in spans(page) if each.type == "code_inline"]
