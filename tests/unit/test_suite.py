"""No test lies where neither `make test` nor `make test-rest` would find it."""

import re

from places import DATA, ROOT

FOLDERS = ("clients", "unit", "integration", "drills", "system")


def test_every_file_with_tests_is_named_and_placed_to_be_collected():
    tests = ROOT / "tests"
    files = [x for x in tests.rglob("*.py") if re.search(r"(?m)^def test_", x.read_text("utf-8"))]
    downloading = tests / "real_models"  # `make test-models` names these.
    own = [x for x in files if not (x.is_relative_to(downloading) or x.is_relative_to(DATA))]
    assert own
    assert [x for x in own if not x.name.startswith("test_")] == []
    assert [x for x in own if "data" in x.relative_to(tests).parts] == []
    assert [x for x in own if x.relative_to(tests).parts[0] not in FOLDERS] == []
