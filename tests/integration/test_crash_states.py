"""What a run that holds still at every point sees of all that would outlive a kill there."""

import asyncio
import json
import textwrap

import pytest
from drilling import one_node, write_project
from serving import serve

from drillkit import api
from drillkit.options import Options
from drillkit.records.history import Trial
from drillkit.scenario.load import load_project
from drillkit.workers.pool_setup import open_local_pool

STEPS = """\
import mmap, os, subprocess, tempfile, threading, urllib.request
from drillkit.marks import step

def call(path, data=None):
    urllib.request.urlopen(os.environ["API"] + path, data).close()

with open("mapped", "w+b", 0) as file:
    file.write(b"old")
    mapped = mmap.mmap(file.fileno(), 0)
mapped[:] = b"now"
started, done = threading.Event(), threading.Event()
wait = lambda: started.set() or done.wait()
"""
SAME, CHANGED, UNKNOWN = "same", "changed", "unknown"


def states_of(folder, runtime="process"):
    async def run():
        options = Options(out=folder.parent / "out", runtime=runtime, jobs=1, seed=1)
        async with open_local_pool(load_project(folder / "scenario.yaml"), options, b"") as pool:
            trial = Trial(name="t", hash_seeds=(1,), reads_crash_states="saved")
            return await pool.run(trial, 60, cold=True)

    history = asyncio.run(run())
    assert not history.last.has_failed, history.last.stderr
    return dict(zip(history.last.points, history.crash_states, strict=True))


def with_steps(folder, bodies, preamble="", **services):
    steps = (
        f"with step({name!r}):\n{textwrap.indent(body, '    ')}\n" for name, body in bodies.items()
    )
    env = {"API": "${api.url}"} | {name.upper(): f"${{{name}.url}}" for name in services}
    scenario = {"target": {"command": "python pipeline.py", "env": env}}
    scenario["services"] = {"api": {"kind": "http"}} | services
    program = STEPS + preamble + "".join(steps)
    write_project(folder, pipeline_py=program, scenario_yaml=json.dumps(scenario), given_txt="old")


def across_each(folder, bodies, runtime="process", **more):
    """What became of the crash state from the start to the end of each of these steps."""
    with_steps(folder, bodies, **more)
    states = states_of(folder, runtime)
    pairs = {name: (states[f"before:{name}"], states[f"returned:{name}"]) for name in bodies}
    return {x: UNKNOWN if b is None else SAME if a == b else CHANGED for x, (a, b) in pairs.items()}


def test_each_way_to_leave_something_behind_is_seen(project, runtime, tmp_path):
    outside = "/tmp/marker" if runtime == "docker" else str(tmp_path / "marker")
    cases = {
        "computes": ("total = sum(range(9))", SAME),
        "prints": ("print('hello', flush=True)", SAME),
        "reads_a_file": ("open('given.txt').read()", SAME),
        "temporary": ("tempfile.mkstemp()", SAME),
        "discards": ("open(os.devnull, 'w').write('x')", SAME),
        "overwrites": ("os.write(os.open('given.txt', os.O_WRONLY), b'new')", CHANGED),
        "maps": ("mapped[:] = b'new'", CHANGED),
        "removes": ("os.remove('given.txt')", CHANGED),
        "makes_a_folder": ("os.mkdir('lock')", CHANGED),
        "links": ("os.symlink('nowhere', 'lock/owner')", CHANGED),
        "writes_at_home": ("open(os.path.expanduser('~/.token'), 'w').close()", CHANGED),
        "writes_beside": ("open('../state', 'w').close()", CHANGED),
        "asks": ("call('/orders')", CHANGED),
        "posts": ("call('/orders', b'{}')", CHANGED),
        "has_a_thread": ("t = threading.Thread(target=wait); t.start(); started.wait()", UNKNOWN),
        "has_a_timer": ("done.set(); t.join(); t = threading.Timer(600, int); t.start()", UNKNOWN),
        "has_a_child": ("t.cancel(); t.join(); child = subprocess.Popen(['sleep', '99'])", UNKNOWN),
        "tidies_up": ("child.kill(); child.wait()", CHANGED),
        "is_alone_again": ("pass", SAME),
        "writes_too_much": ("open('large', 'w').truncate(10**8)", UNKNOWN),
        "frees_it": ("os.remove('large')", CHANGED),
        "writes_outside": (f"open({outside!r}, 'w').close()", UNKNOWN),
        "goes_on": ("pass", UNKNOWN),
    }
    bodies = {name: body for name, (body, _) in cases.items()}

    found = across_each(project, bodies, runtime)
    assert found == {name: wanted for name, (_, wanted) in cases.items()}


def test_what_a_step_starts_between_two_requests_is_known_at_the_second(project, tmp_path):
    deeds = {
        "timer": ("t = threading.Timer(600, int); t.start()", "t.cancel(); t.join()"),
        "outside": (f"open({str(tmp_path / 'marker')!r}, 'w').close()", ""),
    }
    body = "call('/first', b'{{}}'); {}; call('/second', b'{{}}'); {}"
    with_steps(project, {name: body.format(*deed) for name, deed in deeds.items()})
    states = states_of(project)

    for name in deeds:
        assert states[f"applied:{name}:api:POST:/first"]
        assert states[f"received:{name}:api:POST:/second"] is None


def test_a_coroutine_that_nothing_awaits_may_act_at_any_time(project):
    program = """
        import asyncio
        from drillkit.marks import step

        async def report():
            await asyncio.sleep(600)

        async def main():
            with step("first"):
                await asyncio.sleep(0)
            with step("second"):
                pending = asyncio.create_task(report())

        asyncio.run(main())
    """
    write_project(
        project, pipeline_py=program, scenario_yaml="target: {command: python pipeline.py}"
    )
    states = states_of(project)

    assert states["before:first"] == states["before:second"] > 0
    assert states["returned:second"] is None


def test_a_main_thread_that_goes_on_beside_the_steps_may_act_at_any_time(project):
    program = """
        import os, threading
        from drillkit.marks import step

        reader, writer = os.pipe()
        has_started = threading.Event()

        def work():
            has_started.wait()
            step("beside")(int)()
            os.write(writer, b"!")

        threading.Thread(target=work).start()
        has_started.set()
        os.read(reader, 1)
    """
    write_project(
        project, pipeline_py=program, scenario_yaml="target: {command: python pipeline.py}"
    )

    assert states_of(project)["returned:beside"] is None


@pytest.mark.usefixtures("images")
def test_any_statement_may_change_a_database(project):
    write_project(project, schema_sql="CREATE SEQUENCE invoices")
    db = {"kind": "postgres", "image": "drillkit-postgres", "schema": "schema.sql"}
    preamble = "import psycopg, redis\ndb = psycopg.connect(os.environ['DB'], autocommit=True)\n"
    preamble += "cache = redis.from_url(os.environ['CACHE']); cache.set('lock', 1)\n"
    bodies = {"idles": "pass", "selects": "db.execute(\"SELECT nextval('invoices')\")"}
    bodies["renews"] = "cache.getex('lock', ex=60)"

    found = across_each(project, bodies, preamble=preamble, db=db, cache={"kind": "redis"})
    assert found == {"idles": SAME, "selects": CHANGED, "renews": CHANGED}


def test_what_a_servers_client_has_heard_is_part_of_the_crash_state(project):
    routes = """
        from drillkit.marks import step

        @app.post("/{name}")
        def run(name: str):
            with step(name):
                return {}
    """
    serve(project, routes, start=[{"path": "/first"}, {"path": "/second"}])
    states = states_of(project)

    assert states["before:first"] == states["returned:first"] < states["before:second"]
    assert states["applied:-:target:POST:/first"] is None


def test_a_drill_covers_every_point_with_fewer_kills_and_says_which_shared_one(project, drill):
    done = drill("--no-audit", "--depth", 2, of=one_node(project))
    results = api.load(done.out)

    shared = {name: trial.title for trial in results.trials for name in trial.stands_for}
    assert shared["before:work"] == "received:work:api:POST:/charges"
    assert shared.keys().isdisjoint(each.title for each in results.trials)
    assert (done.status, results.points_covered, results.coverage) == (0, results.points, 1)
    assert f"and {len(results.shared_points)} with the same crash state" in done.output
    assert "The same crash state as <code>saved:__start__" in (done.out / "report.html").read_text()
    assert ("before:work", "before:work") in {each.kills for each in results.trials}


@pytest.mark.usefixtures("images")
def test_nothing_is_merged_with_all_or_where_a_service_cannot_tell(project, drill):
    program = "from drillkit.marks import step\nwith step('a'): pass\nwith step('b'): print('{}')"
    cache = {"kind": "container", "image": "drillkit-redis", "port": 6379, "reset": "true"}

    def is_watched(*options, **services):
        scenario = {"target": {"command": "python pipeline.py"}, "services": services}
        write_project(project, pipeline_py=program, scenario_yaml=json.dumps(scenario))
        output = drill("--no-audit", *options).output
        assert "Kills: " in output
        return "Reading crash states" in output

    assert (is_watched(), is_watched("--all"), is_watched(cache=cache)) == (True, False, False)
