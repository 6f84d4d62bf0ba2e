"""A real drill's report in headless Chromium."""

import shutil

import pytest
from browsing import DESKTOP, PHONE, chromium
from drilling import UNKEYED, drillkit, lacking, one_node

MARKUP = "</text></svg></pre><script>window.hit=1</script><img src=//spy.test onerror=hit=1>"


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """Of a gate and of its one drill, whose every text is markup."""
    if not shutil.which("chromium"):
        lacking("no chromium on PATH")
    root = tmp_path_factory.mktemp("browser")
    node = f"print({MARKUP!r}, file=sys.stderr)\n" + UNKEYED.replace('"cents"', repr(MARKUP))
    project = one_node(root / "project", node, name=MARKUP)
    program = (project / "pipeline.py").read_text()
    program = program.replace("add_node(work)", f"add_node({MARKUP!r}, work)")
    (project / "pipeline.py").write_text(program.replace('START, "work"', f"START, {MARKUP!r}"))
    options = ["--runtime", "process", "--jobs", 1, "--seed", 1, "--kills", 8]
    assert drillkit("gate", project, *options, out=root / "out").status == 1
    (drill,) = (root / "out").glob("*/results.json")
    assert drillkit("report", drill).status == 0
    return root / "out" / "report.html", drill.with_name("report.html")


def test_a_reader_gets_from_the_kill_map_to_the_evidence(reports):
    with chromium() as browser:
        for report, viewport, scheme, has_script in (
            (reports[0], DESKTOP, "light", True),
            (reports[1], DESKTOP, "dark", True),
            (reports[1], PHONE, "light", False),
        ):
            # With its own policy off, so that the page is safe for what it holds.
            settings = {"java_script_enabled": has_script, "bypass_csp": has_script}
            page = browser.new_page(viewport=viewport, color_scheme=scheme, **settings)
            requests, complaints = [], []
            page.on("request", lambda request, seen=requests: seen.append(request.url))
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda each, seen=complaints: seen.append(each))
            page.goto(report.as_uri())

            replay = page.locator("#worst .command")
            assert replay.inner_text().startswith("drillkit replay")
            assert replay.bounding_box()["y"] < viewport["height"]
            assert page.locator(".kills .untried").count()

            page.locator(".kills a.fail").first.click()
            evidence = page.locator(".evidence:target")
            assert 0 <= evidence.bounding_box()["y"] < 100
            for words in ("first wrong effect", "POST api/charges", "Resumed life", MARKUP):
                assert words in evidence.inner_text()
            page.locator(".kills a.pass").first.click()
            assert "✓ pass" in page.locator("tr:target").inner_text()

            assert (requests, complaints) == ([report.as_uri()], [])
            assert page.locator("script, img").count() == 0
            assert page.evaluate("window.hit") is None
            assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]
            assert page.evaluate(
                "[...document.querySelectorAll('a')].every(a => "
                "document.getElementById(decodeURIComponent(a.hash.slice(1))))"
            )

            def paper(page=page):
                return page.evaluate("getComputedStyle(document.body).backgroundColor")

            assert (paper() == "rgb(255, 255, 255)") is (scheme == "light")
            page.emulate_media(media="print")
            assert paper() == "rgb(255, 255, 255)"
