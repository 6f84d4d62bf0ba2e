"""Whole drills of a swap between builds or embeddings, and of the migrations that go with one."""

import json

import pytest
from chains import causes, chain, grades, program

OLD = {
    "price": 'return {"amount": 40}',
    "invoice": 'post("/invoices", {"cents": state["amount"] * 100}, "invoice")',
}
NEW = {
    "price": 'return {"amount": 4000}',
    "invoice": 'post("/invoices", {"cents": state["amount"]}, "invoice")',
}
IS_NEW = 'NEW = os.environ.get("RELEASE") == "2"'
RELEASE = {"env": {"RELEASE": "2"}}


def test_a_new_command_that_drops_a_node_of_the_old_runs(project, drill):
    chain(project, OLD, swap={"command": "python next.py", "builds": {"from": "1", "to": "2"}})
    (project / "next.py").write_text(program({"price": OLD["price"], "bill": OLD["invoice"]}))
    done = drill()

    assert ("lost-effect", "mixed-state", "swap") in causes(done)
    assert grades(done) == {"price": "safe", "invoice": "restart", "__end__": "safe"}
    assert done.results["warm"]
    assert not any(trial["swap"] == "hot" for trial in done.results["trials"])
    contract = json.loads((done.out / "contract.json").read_text())
    assert contract["old"]["graph"] != contract["new"]["graph"]
    assert (contract["old"]["build"], contract["new"]["build"]) == ("1", "2")


def test_a_new_image_that_reads_the_old_unit_as_its_own(images, project, drill):
    chain(project, OLD, target={"dockerfile": "old.docker"}, swap={"dockerfile": "new.docker"})
    (project / "pipeline.py").unlink()
    for side, nodes in (("old", OLD), ("new", NEW)):
        (project / f"{side}.py").write_text(program(nodes))
        (project / f"{side}.docker").write_text(
            f"FROM drillkit-langgraph\nWORKDIR /app\nCOPY {side}.py pipeline.py"
        )
    done = drill("--runtime", "docker")

    assert ("swap-drift", "mixed-state", "swap") in causes(done)
    assert grades(done) == {"price": "review", "invoice": "restart", "__end__": "safe"}


def test_an_image_needs_docker_and_must_be_there(engine, project, drill):
    chain(project, OLD, swap={"image": "drillkit-test-absent:1"})
    assert "cannot run under --runtime process" in drill().output
    done = drill("--runtime", "auto")
    assert done.status == 2
    assert "docker pull drillkit-test-absent:1" in done.output


_CONVERT = 'graph.update_state(config, state | {"amount": state["amount"] * 100})'
_AT_ONCE = 'graph.update_state(config, state | {"amount": state["amount"] * 100, "unit": "c"})'


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (f'{_CONVERT}; open("migrated", "w").close()', [("swap-drift", "half-migrated", "swap")]),
        (_AT_ONCE, []),
    ],
    ids=["marked afterwards", "marked with the change"],
)
def test_the_steps_of_a_migration_are_killed(steps, expected, project, drill):
    nodes = {
        "price": 'return {"amount": 4000, "unit": "c"} if NEW else {"amount": 40}',
        "check": "pass",
    }
    migrate = f"""
        state = graph.get_state(config).values or {{}}
        if NEW and "amount" in state and "unit" not in state and not os.path.exists("migrated"):
            {steps}
    """
    chain(project, nodes, IS_NEW, migrate, services={}, target={"env": {}}, swap=RELEASE)
    done = drill()
    assert (done.status, causes(done)) == (len(expected), expected)
    assert any(x["kills"][1:] == ["step:-:state"] for x in done.results["trials"])


_NOTES = """
    import sqlite3
    NOTES = ["refunds take five days", "parcels ship on monday", "invoices are due in march"]
    db = sqlite3.connect("index.db", check_same_thread=False)
    db.execute("create table if not exists notes (text primary key, vector)")

    def store(text):
        db.execute("replace into notes values (?, ?)", (text, json.dumps(embed(text))))

    def is_stale():
        row = db.execute("select vector from notes where text = ?", NOTES[:1]).fetchone()
        return row and json.loads(row[0]) != embed(NOTES[0])
"""
_RETRIEVAL = {
    "index": "[store(text) for text in NOTES]; db.commit()",
    "answer": """
        query = embed("when are invoices due")
        scores = [
            (sum(a * b for a, b in zip(query, json.loads(vector))), text)
            for text, vector in db.execute("select * from notes")
        ]
        return {"found": [text for score, text in scores if score > 0.4]}
    """,
}


@pytest.mark.parametrize(
    ("reindex", "expected"),
    [
        ("pass", ["mixed-state"]),
        ("[(store(text), db.commit()) for text in NOTES]", ["half-migrated"]),
        ("[store(text) for text in NOTES]; db.commit()", []),
    ],
    ids=["stale", "note by note", "in one transaction"],
)
def test_a_new_embedding_model(reindex, expected, project, drill):
    swap = {"embeddings": {"from": "small", "to": "large"}, "hot": False}
    keys = {"embeddings": {"small": {"dimensions": 256}, "large": {"dimensions": 256}}}
    keys |= {"swap": swap, "services": {}, "target": {"env": {}}}
    chain(project, _RETRIEVAL, _NOTES, f"if is_stale(): {reindex}", **keys)
    done = drill()
    assert (done.status, [cause for _, cause, _ in causes(done)]) == (len(expected), expected)
    assert done.history("baseline-1")["lives"][0]["result"]["found"] == [
        "invoices are due in march"
    ]
