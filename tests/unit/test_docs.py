"""What the manual points to is there, and what it tells people to type is understood."""

import re
import shlex

import click
import pytest
from manual import PAGES, ROOT, anchors, code, links

from drillkit.cli import main

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
PLACEHOLDER = re.compile(r"[A-Z]+(\.\.\.)?|\.\.\.|…|\|")


@each_page
def test_links_and_anchors_resolve(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        file = page.parent / path if path else page
        return file.exists() and (not anchor or anchor in anchors(file))

    assert [link for link in links(page) if not resolves(link)] == []


def test_the_index_leads_to_every_page():
    index = ROOT / "docs/README.md"
    linked = {index.parent / link.partition("#")[0] for link in links(index)}
    assert set(ROOT.glob("docs/**/*.md")) - linked == {index}


def test_the_page_on_inconclusive_drills_has_every_doubt_and_no_other():
    source = "\n".join(file.read_text("utf-8") for file in ROOT.glob("drillkit/**/*.py"))
    constants = dict(re.findall(r'(?m)^([A-Z_]+) = "([a-z-]+)"$', source))
    raised = {constants.get(x, x) for x in re.findall(r'Doubt\(\s*code="?([\w-]+)', source)}
    cells = re.findall(r"(?m)^\| `[^|]*", (ROOT / "docs/how-to/inconclusive.md").read_text("utf-8"))
    assert set(re.findall(r"[a-z-]+", " ".join(cells))) == raised


def understand(line):
    """Raises UsageError. Of a synopsis or a bare name, only the words that it has are checked."""
    words = shlex.split(re.sub(r"\s>\S+|[\[\]]", "", line), comments=True)[1:]
    command, context = main, click.Context(main, **main.context_settings)
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        name, command, words = command.resolve_command(context, words)
        context = click.Context(command, context, name)
    own = words[: words.index("--")] if "--" in words else words
    known = {x for each in command.get_params(context) for x in (*each.opts, *each.secondary_opts)}
    for word in own:
        if word.startswith("-") and word.partition("=")[0] not in known:
            raise click.NoSuchOption(word)
    is_a_mention = all(word.startswith("-") for word in own)
    if not (is_a_mention or any(map(PLACEHOLDER.fullmatch, own))):
        command.parse_args(context, words)


def mistakes(lines):
    for line in lines:
        try:
            if re.match("drillkit [^=]", line):  # With =, it is a key of pytest.ini.
                understand(line)
        except click.UsageError as error:
            yield line, error.format_message()


@each_page
def test_command_lines_parse(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert [*mistakes(code(page))] == []


@pytest.mark.parametrize("file", sorted(ROOT.glob("docs/ci/*")), ids=lambda file: file.name)
def test_the_command_lines_of_the_ci_examples_parse(file):
    lines = re.findall(r"- (?:run: )?(drillkit .*)", file.read_text("utf-8"))
    assert lines
    assert [*mistakes(lines)] == []


@pytest.mark.parametrize(
    "line",
    [
        "drillkit drill",
        "drillkit guard release JOB",
        "drillkit run [--kils N] SCENARIO",
        "drillkit run a.yaml --runtime podman",
        "drillkit replay a.yaml --kill nowhere",
        "drillkit schedule '30 2 * *' drills",
    ],
)
def test_a_wrong_command_line_is_noticed(line):
    assert [*mistakes([line])]


@each_page
def test_make_targets_and_named_files_exist(page):
    text = "\n".join(code(page))
    targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text("utf-8"))
    assert set(re.findall(r"(?m)(?:^| )make ([a-z][\w-]*)", text)) - set(targets) == set()
    paths = re.findall(r"(?m)(?:^| )((?:benchmarks|drillkit|scenarios|tests)/[\w./-]*)", text)
    assert [x for x in paths if not (ROOT / x).exists() and not re.search("[A-Z]{4}", x)] == []


def test_the_guide_to_contributing_names_files_that_exist():
    paths = [x for x in code(ROOT / "CONTRIBUTING.md") if re.fullmatch(r"[a-z_]+/[a-z_/.]*", x)]
    assert paths
    assert [x for x in paths if not ((ROOT / x).exists() or (ROOT / "drillkit" / x).exists())] == []
