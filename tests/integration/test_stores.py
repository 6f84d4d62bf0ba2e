"""What is recorded of files and databases: at the end, between steps, and where undeclared."""

import contextlib
import hashlib
import json
import os
import sqlite3

import pytest
from drilling import one_node, write_project
from recording import marked, record

from drillkit.records.history import INTERIM_CUT
from drillkit.runtimes import container
from drillkit.services.kinds.sqlite import read_tables
from drillkit.trial import interim
from drillkit.workspace import undeclared
from drillkit.workspace.by_products import kind_of

PRICES = "CREATE TABLE prices (sku TEXT PRIMARY KEY, cents INT); INSERT INTO prices VALUES ('a', 1)"
SHOP = """
import logging, os, sqlite3, tempfile
from pathlib import Path
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

logging.basicConfig(filename="story.txt", level=logging.INFO)
own = sqlite3.connect("own.db", check_same_thread=False)
own.execute("CREATE TABLE IF NOT EXISTS booked (cents)")
memory = {}

def set_price(cents):
    with sqlite3.connect("shop.db") as shop:
        shop.execute("UPDATE prices SET cents = ?", [cents])  # update

def prepare(state):
    memory["cents"] = 7
    os.umask(0o077)
    print("preparing")

def publish(state):
    Path("out/price").write_text(str(memory.get("cents", 0)))  # write
    set_price(memory.get("cents", 0))  # publish
    Path("out/draft").touch()

def book(state):
    with open("ledger/expenses.csv", "a") as ledger, own:  # append
        ledger.write("207\\n")
        own.execute("INSERT INTO booked VALUES (207)")  # insert
    Path.home().joinpath(".shoprc").write_text("seen")
    os.system("mkdir -p ~/.tool __pycache__ && touch ~/.tool/x __pycache__/x job.lock; echo child")
    os.close(tempfile.mkstemp(".csv", "report", ".")[0])
    logging.info("booked")

def finish(state):
    Path("out/price").write_text("9")
    set_price(9)
    Path("out/draft").unlink()
    Path("out/skipped.bak").touch()
    os.chmod("out/old.txt", 0o400)
    os.symlink("/etc/passwd", "out/latest")
    with sqlite3.connect("shop.db") as shop:
        shop.execute("CREATE INDEX by_cents ON prices (cents)")

builder = StateGraph(dict).add_sequence([prepare, publish, book, finish])
graph = builder.add_edge(START, "prepare").compile(checkpointer=SqliteSaver(own))
config = {"configurable": {"thread_id": "job"}}
print("starting")
for _ in graph.stream(None if graph.get_state(config).next else {}, config, durability="sync"):
    print("streamed")
print("resting")
graph.invoke(None, config)
print("done")
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stores") / "shop"
    services = {
        "out": {"kind": "files", "path": "out", "ignore": "*.bak"},
        "shop": {"kind": "sqlite", "path": "shop.db", "schema": "schema.sql"},
    }
    scenario = json.dumps({"target": {"command": "python shop.py"}, "services": services})
    write_project(folder, shop_py=SHOP, scenario_yaml=scenario, schema_sql=PRICES)
    write_project(folder / "out", old_txt="old", same_txt="same")
    write_project(folder / "ledger", readme_txt="untouched")
    return folder


@pytest.fixture(scope="module")
def trials(shop):
    outer = os.umask(0o002)  # It must not reach the target.
    try:
        return record(shop, (), (), ("saved:prepare",), ("returned:book",), ("step:publish:shop",))
    finally:
        os.umask(outer)


def told(attempts):
    return [(x.path, x.content, x.metadata.get("mode"), x.task) for x in attempts]


def all_of(history):
    printed = [(line.content, line.when) for line in history.last.printed]
    effects = history.effects, history.interim, history.undeclared
    return *map(told, effects), [x for x in history.uncompared if "report" not in x], printed


def test_modes_links_and_definitions_are_effects(trials):
    index = {"kind": "index", "table": "prices", "name": "by_cents"}
    index["definition"] = "CREATE INDEX by_cents ON prices (cents)"
    assert [each[:3] for each in told(trials[0].effects)] == [
        ("/latest", {"link": "/etc/passwd"}, None),
        ("/old.txt", {"lines": ["old"]}, "0400"),
        ("/price", 9, "0600"),
        ("/(schema)", index, None),
        ("/prices", {"sku": "a", "cents": 9}, None),
    ]
    assert hashlib.sha256(b"9").hexdigest().startswith(trials[0].effects[2].digests["sha256"])
    assert trials[2].effects[2].metadata == {"mode": "0644"}


def test_a_warm_run_records_what_a_cold_one_does(trials):
    assert (trials[0].warm, trials[1].warm) == (False, True)
    assert all_of(trials[1]) == all_of(trials[0])


def test_docker_records_the_same(engine, shop, trials):
    assert [*map(all_of, record(shop, (), (), runtime="docker"))] == [all_of(trials[0])] * 2


def test_each_printed_line_has_its_time(trials):
    assert sorted({(x.when, x.content) for x in trials[0].last.printed}) == [
        ("after", "done"),
        ("before", "starting"),
        ("between", "resting"),
        *(("during", each) for each in ("child", "preparing", "streamed")),
    ]
    assert trials[2].lives[0].printed == ()


def test_contents_between_steps(shop, trials):
    def prices(history):
        return [(x.content, x.task, x.life) for x in history.interim if "price" in x.path]

    def expected(cents, life):
        steps = ((cents, "publish"), (9, "finish"))
        return [(x, task, life) for n, task in steps for x in (n, {"sku": "a", "cents": n})]

    assert (prices(trials[0]), prices(trials[2])) == (expected(7, 0), expected(0, 1))
    assert [(x.content, x.task) for x in trials[0].interim if x.path == "/draft"] == [
        ({"lines": []}, "publish"),
        ({"deleted": True}, "finish"),
    ]
    assert [marked(shop, x.source)[:2] for x in trials[0].interim[1:3]] == [
        ["write", ""],
        ["update", "publish"],
    ]
    # Neither what a killed task left half done is read, nor anything twice.
    assert prices(trials[4]) == expected(0, 1)
    assert [each[:2] for each in prices(trials[3])] == [each[:2] for each in expected(7, 0)]


def test_undeclared_writes(shop, trials):
    def found(history):
        return [(x.path, x.content) for x in history.undeclared if "(schema)" not in x.path]

    row, home = ("/own.db/booked", {"cents": 207}), ("/~/.shoprc", {"lines": ["seen"]})
    assert found(trials[0]) == [("/ledger/expenses.csv", 207), row, home]
    assert found(trials[3]) == [("/ledger/expenses.csv", {"lines": [207, 207]}), row, row, home]
    ledger, _, booked, *_ = trials[3].undeclared
    assert [(x.service, x.life, x.task, marked(shop, x.source)[0]) for x in (ledger, booked)] == [
        ("workspace", 1, "book", "append"),
        ("workspace", 1, "book", "insert"),
    ]
    (temporary,) = [each for each in trials[0].uncompared if each.startswith("report")]
    assert temporary.endswith(".csv (temporary)")
    assert all_of(trials[0])[3] == [
        "__pycache__/ (a cache)",
        "job.lock (temporary)",
        "out/skipped.bak (ignored)",
        "own.db (checkpoints)",
        "story.txt (a log)",
        "~/.tool/ (a tool's own)",
    ]


@pytest.mark.parametrize("name", ["blog.txt", "catalog", "block", "template.html", "cached_at_7"])
def test_a_name_that_only_resembles_a_by_products(name):
    assert (kind_of(name, is_folder=False), kind_of(name, is_folder=True)) == (None, None)


MARKED = """
import os, threading
from pathlib import Path
from drillkit.marks import step

def slow():
    with step("slow"), open("out/slow", "w") as file:
        opened.set()
        go_on.wait()
        file.write("whole")

os.makedirs("out"); os.makedirs("many")
opened, go_on = threading.Event(), threading.Event()
(thread := threading.Thread(target=slow)).start()
opened.wait()
with step("quick"):
    Path("out/quick").write_text("1")
go_on.set()
thread.join()
for number in range(5):
    with step("idle"):
        print("idling")
    with step("count"):
        Path("out/count").write_text(str(number))
    Path(f"many/{number}").touch()
Path("few").touch()
Path("broken.db").write_bytes(b"SQLite format 3\\0" + b"?" * 200)
print("over")
"""


def test_a_running_tasks_file_waits_and_limits_refuse_nothing(project, monkeypatch):
    monkeypatch.setattr(interim, "MAX_READINGS", 4)
    monkeypatch.setattr(undeclared, "MAX_UNDECLARED", 4)
    scenario = "{target: {command: python job.py}, services: {out: {kind: files, path: out}}}"
    (history,) = record(write_project(project, job_py=MARKED, scenario_yaml=scenario), ())

    assert [(x.task, x.content) for x in history.interim] == [
        ("quick", 1),
        ("slow", {"lines": ["whole"]}),
        ("count", 0),
        ("count#2", 1),
    ]
    assert [each.path for each in history.undeclared] == ["/few"]
    assert history.uncompared == ("broken.db (unreadable)", "many/ (too large)", INTERIM_CUT)
    assert [each.when for each in history.last.printed] == ["during"] * 5 + [None]


def schema(file, script):
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.executescript(script)
    return read_tables(file, lambda name, _: name != "skipped")["(schema)"].rows


def test_a_schema_is_compared_by_what_it_means(tmp_path):
    rest = """CREATE VIEW v AS SELECT 'a  b'; CREATE TABLE skipped (a UNIQUE);
        CREATE TRIGGER t AFTER INSERT ON NOTES BEGIN SELECT 1; END;"""
    direct = schema(tmp_path / "a", f"CREATE TABLE notes(id, body TEXT); {rest}")
    renamed = "CREATE TABLE n (\n id, -- key\n [body]  TEXT\n); ALTER TABLE n RENAME TO notes;"
    assert schema(tmp_path / "b", renamed + rest) == direct
    assert [json.loads(each)["name"] for each in sorted(direct)] == ["notes", "t", "v"]
    assert schema(tmp_path / "c", renamed + rest.replace("a  b", "a b")) != direct


ON_POSTGRES = """
import os, psycopg
from drillkit.marks import step

with psycopg.connect(os.environ["DB"], autocommit=True) as db:
    for cents in (0, 9):
        with step("price"):
            db.execute("UPDATE prices SET cents = %s", [cents])  # update
    with step("migrate"):
        db.execute("ALTER TABLE prices ADD note text DEFAULT 'x', ADD CHECK (cents > 0)")
        db.execute("DROP INDEX by_cents; CREATE VIEW cheap AS SELECT sku FROM prices")
        db.execute("CREATE TABLE skipped (a int PRIMARY KEY); INSERT INTO skipped VALUES (1)")
    with db.transaction():
        db.execute("LOCK prices")
        with step("locked"), psycopg.connect(os.environ["DB"]) as other:
            other.execute("INSERT INTO skipped VALUES (2)")
"""


def test_postgres_between_steps_and_its_schema(images, project):
    db = {"kind": "postgres", "image": "drillkit-postgres", "schema": "db.sql"}
    db["ignore"] = ["skipped", "skiped"]
    target = {"command": "python job.py", "env": {"DB": "${db.url}"}}
    write_project(
        project,
        job_py=ON_POSTGRES,
        db_sql=PRICES + "; CREATE INDEX by_cents ON prices (cents)",
        scenario_yaml=json.dumps({"target": target, "services": {"db": db}}),
    )
    (history,) = record(project, ())

    assert [(x.task, x.content["cents"]) for x in history.interim] == [
        ("price", 0),
        ("price#2", 9),
        ("migrate", 9),
    ]
    assert marked(project, history.interim[0].source) == ["update"]
    changed = [x.content for x in history.effects if x.path == "/(schema)"]
    assert [x.get("deleted", x)["kind"] for x in changed] == [
        "constraint",
        "table",
        "view",
        "index",
    ]
    assert (
        changed[1]["definition"] == "sku text NOT NULL, cents integer, note text DEFAULT 'x'::text"
    )
    assert (history.last.exit_status, history.uncompared) == (0, ("skipped in db (ignored)",))
    assert history.unmatched == (("services.db.ignore", "skiped"),)


def test_an_images_files_have_the_modes_that_it_gave_them(images, project, monkeypatch):
    monkeypatch.setattr(container, "is_within_reach", lambda _: False)  # as for any user but root
    node = """
        os.makedirs("out", exist_ok=True)
        open("out/open", "a").close()
        os.umask(0o077)
        open("out/new", "w").close()
        os.replace("out/new", "out/masked")
        open("out/set", "a").close()
        os.chmod("out/set", 0o640)
    """
    services = {"api": {"kind": "http"}, "out": {"kind": "files", "path": "out"}}
    one_node(project, node, target={"dockerfile": "Dockerfile"}, services=services)
    (project / "Dockerfile").write_text(
        "FROM drillkit-langgraph\nWORKDIR /app\nCOPY *.py .\nUSER 42"
    )
    for history in record(project, (), ("saved:work",), runtime="docker"):
        modes = {each.path: each.metadata["mode"] for each in history.effects}
        assert modes == {"/open": "0644", "/masked": "0600", "/set": "0640"}
        assert [each.file for each in history.effects[0].source] == ["pipeline.py"] * 2
