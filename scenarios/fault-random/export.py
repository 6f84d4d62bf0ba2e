"""Export some pages to a file, unless an earlier run has done so."""

import time
from pathlib import Path

from langgraph.graph import START, StateGraph

EXPORT = Path("out/pages.txt")


def write_pages(file, pages):
    with file.open("w") as stream:
        for number in range(pages):
            time.sleep(0.02)  # fetching the page
            print(f"page {number}", file=stream, flush=True)


def in_place(job):
    write_pages(EXPORT, job["pages"])


def aside(job):
    write_pages(part := Path("pages.part"), job["pages"])
    part.replace(EXPORT)


def build(write):
    def export(job):
        EXPORT.parent.mkdir(exist_ok=True)
        if not EXPORT.exists():
            write(job)

    return StateGraph(dict).add_node(export).add_edge(START, "export")


faulty, repaired = build(in_place), build(aside)
