"""Faults to plant. None shows in a run with no kill, and each says what a kill must do.

A fault takes a correct program and one of its steps that runs. If it fits there, it changes the
program and returns the damage. Otherwise it changes nothing and returns None.
"""

from typing import NamedTuple

from random_graphs.programs import KEYED, VOLATILE, WITHOUT_EFFECT

FAULTS = {}


class Damage(NamedTuple):
    kind: str
    node: str | None


def fault(fits=lambda program, step: True, ways=("keyed",)):
    def register(plant):
        def plant_if_it_fits(program, step):
            return plant(program, step) if step.way in ways and fits(program, step) else None

        FAULTS[plant.__name__.replace("_", "-")] = plant_if_it_fits
        return plant

    return register


def _resumes_midway(program, step):
    """In `exit` mode a resume does everything again, which rebuilds what was only in memory."""
    return program.durability != "exit"


def _single_forerunner(step):
    return next((each for each in step.earlier[::-1] if each.place.runs == 1), None)


def _follows_a_stored_step(program, step):
    return _resumes_midway(program, step) and _single_forerunner(step)


def _may_run_again(program):
    return not any(step.way in VOLATILE for step in program.steps)


def _is_unused(program, step):
    return not any(each.source is step for each in program.steps)


def _keyed_by(step, key):
    step.code = f'made = post("/{{name}}", body, key={key})'
    return Damage("duplicate-effect", step.name)


def _keyed_by_a_token(step):
    _single_forerunner(step).updates["notes"] = '{"token": str(uuid.uuid4())}'
    return _keyed_by(step, 'ref + state["notes"]["token"]')


def _first(step, code):
    step.code = f"{code}\n{step.code}"


@fault()
def no_key(program, step):
    return _keyed_by(step, "None")


@fault()
def key_from_uuid(program, step):
    return _keyed_by(step, "str(uuid.uuid4())")


@fault()
def key_from_clock(program, step):
    return _keyed_by(step, "ref + str(int(time.time()))")


@fault()
def key_from_hash(program, step):
    program.pins_hash_seed = False
    return _keyed_by(step, "str(hash(ref))")


@fault()
def key_from_attempt(program, step):
    damage = _keyed_by(step, "ref + tries.read_text()")
    _first(
        step,
        'tries = Path(ref + ".tries")\n'
        'tries.write_text(tries.read_text() + "I" if tries.exists() else "I")',
    )
    return damage


@fault()
def key_in_wrong_header(program, step):
    return _keyed_by(step, 'ref, header="X-Request-Id"')


@fault(lambda program, step: program.durability != "sync" and _single_forerunner(step))
def key_not_yet_stored(program, step):
    return _keyed_by_a_token(step)


@fault(lambda program, step: _may_run_again(program) and _single_forerunner(step))
def checkpoints_in_memory(program, step):
    program.store = '":memory:"'
    return _keyed_by_a_token(step)


@fault(lambda program, step: _may_run_again(program))
def new_thread_each_start(program, step):
    program.thread = "str(uuid.uuid4())"
    return _keyed_by(step, 'ref + CONFIG["configurable"]["thread_id"]')


@fault()
def body_from_clock(program, step):
    step.body["sent"] = "datetime.now(UTC).isoformat()"
    return Damage("resume-crashed", step.name)


@fault(_is_unused)
def conflict_swallowed(program, step):
    step.body["trace"] = "uuid.uuid4().hex"
    step.code = f'try:\n    {KEYED}\nexcept urllib.error.HTTPError:\n    made = "failed"'
    return Damage("outcome-diverged", step.name)


@fault()
def marked_before_sent(program, step):
    step.code = (
        'done, made = Path(ref + ".done"), "sent before"\n'
        f"if not done.exists():\n    done.touch()\n    {KEYED}"
    )
    return Damage("lost-effect", step.name)


@fault(ways=("looks-first",))
def second_effect_skipped(program, step):
    step.code = (
        'made = find("/{name}", ref)\nif not made:\n    made = post("/{name}", body)\n'
        '    post("/receipts", body, key=ref)'
    )
    return Damage("lost-effect", step.name)


@fault(
    lambda program, step: (
        _resumes_midway(program, step)
        and "loop" in step.place.within
        and "send" not in step.place.within
    )
)
def rounds_counted_in_memory(program, step):
    """The count starts again, so a later round is taken for a repeat of the first."""
    program.preamble = "ROUNDS = itertools.count()"
    step.body = {"order": 'state["order"]'}
    _keyed_by(step, f'"{step.name}-" + str(next(ROUNDS))')
    return Damage("lost-effect", step.name)


@fault(_resumes_midway)
def checkpoint_taken_for_done(program, step):
    program.start = 'if stored:\n    return print("already done")\nstart = INPUT'
    return Damage("lost-effect", step.name)


def _keep_in_a_global(program, step):
    program.preamble = "RATES = {}"
    _first(_single_forerunner(step), 'RATES["tax"] = 19')


@fault(_follows_a_stored_step)
def global_in_a_body(program, step):
    _keep_in_a_global(program, step)
    step.body["tax"] = 'RATES.get("tax", 0)'
    return Damage("changed-effect", step.name)


@fault(_follows_a_stored_step, ways=("keyed", *WITHOUT_EFFECT))
def global_in_the_state(program, step):
    _keep_in_a_global(program, step)
    step.updates["notes"] = '{"tax": RATES.get("tax", 0)}'
    return Damage("outcome-diverged", step.name)


@fault(_follows_a_stored_step)
def temporary_file(program, step):
    program.preamble = 'def scratch():\n    return Path(tempfile.gettempdir(), "tax.txt")'
    _first(_single_forerunner(step), 'scratch().write_text("19")')
    step.body["tax"] = "scratch().read_text()"
    return Damage("resume-crashed", step.name)


@fault(
    lambda program, step: (
        _resumes_midway(program, step)
        and _may_run_again(program)
        and "loop" not in program.shapes
        and not step.place.within
    )
)
def restart_for_resume(program, step):
    """The keys hold, but the steps that were stored are in the state's log twice."""
    program.start = "start = INPUT"
    return Damage("outcome-diverged", step.name)


@fault()
def resume_by_flag_file(program, step):
    """The flag is there before the first checkpoint is, and so before any node."""
    program.start = 'flag = Path("started")\nstart = None if flag.exists() else INPUT\nflag.touch()'
    return Damage("resume-crashed", None)


@fault()
def stale_lock_raises(program, step):
    step.code = f'os.mkdir(ref + ".lock")\n{KEYED}\nos.rmdir(ref + ".lock")'
    return Damage("resume-crashed", step.name)


# Each kill that leaves the lock costs a whole time limit, so there are to be few.
@fault(lambda program, step: program.durability == "sync" and not step.place.within)
def stale_lock_awaited(program, step):
    program.timeout = "8s"
    step.code = (
        'lock = Path(ref + ".lock")\nwhile lock.exists():\n    time.sleep(0.2)\n'
        f"lock.touch()\n{KEYED}\nlock.unlink()"
    )
    return Damage("resume-hung", step.name)
