"""A slice of `make bench-trust`, and checks that its programs are what they claim to be."""

import copy
import itertools
from types import SimpleNamespace

import pytest
from drilling import ENV
from merged import differences
from random_graphs.faults import FAULTS, Damage
from random_graphs.programs import FEWEST_NODES, MOST_NODES, WAYS
from random_graphs.samples import SEEDS, Sample, sample
from random_graphs.source import python_of, scenario_of

SAMPLES = [sample(seed) for seed in SEEDS]
CORRECT, FAULTY = SAMPLES[::2], SAMPLES[1::2]
SHAPES = {"chain", "parallel", "choice", "send", "loop", "subgraph", "nested"}


@pytest.mark.parametrize("seed", [1007, 2014])
def test_a_drill_gives_the_known_verdict(seed, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", ENV["PATH"])
    case = sample(seed)
    results = case.drill(tmp_path)
    assert case.grade(results) == ("found" if case.fault else "passed"), results.reason
    assert results.points_covered == results.points


def test_merged_points_give_the_findings_of_a_kill_at_each(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", ENV["PATH"])
    case = sample(2001)
    merged = case.drill(tmp_path / "merged", audit=False)
    everywhere = case.drill(tmp_path / "all", audit=False, merges=False)

    assert case.grade(merged) == "found"
    assert len(merged.trials) < len(everywhere.trials) == merged.points_covered
    assert differences(merged, everywhere) == []
    assert differences(merged, everywhere.model_copy(update={"findings": ()}))


@pytest.mark.parametrize("half", [CORRECT, FAULTY], ids=["correct", "faulty"])
def test_each_half_has_every_shape_and_mode(half):
    programs = [each.program for each in half]
    met = {(shape, x.is_async) for x in programs for shape in x.shapes}
    assert met == set(itertools.product(SHAPES, (False, True)))
    assert {x.durability for x in programs} == {"sync", "async", "exit"}
    assert {step.way for x in programs for step in x.steps if step.place.runs} == WAYS.keys()


def test_every_size_and_fault_occurs():
    assert {each.program.nodes for each in SAMPLES} == set(range(FEWEST_NODES, MOST_NODES + 1))
    assert {each.fault for each in FAULTY} == FAULTS.keys()
    assert not any(each.fault or each.damage for each in CORRECT)


def test_a_fault_is_expected_at_a_node_that_runs():
    for each in FAULTY:
        running = [step.name for step in each.program.steps if step.place.runs]
        assert each.damage.node in running or each.fault == "resume-by-flag-file"


def test_a_seed_gives_one_program_and_it_compiles():
    for each in SAMPLES[::3]:
        text = python_of(each.program)
        assert text == python_of(sample(each.seed).program)
        compile(text, f"seed {each.seed}", "exec")


@pytest.mark.parametrize("plant", FAULTS.values(), ids=FAULTS)
def test_a_fault_changes_a_program_only_if_it_fits(plant):
    fitted = set()
    for each in CORRECT[:40]:
        program = copy.deepcopy(each.program)
        fits = bool(plant(program, program.steps[-1]))
        before, after = (python_of(x) + scenario_of(x) for x in (each.program, program))
        assert (before != after) == fits
        fitted.add(fits)
    assert True in fitted


@pytest.mark.parametrize(
    ("damage", "verdict", "findings", "grade"),
    [
        (None, "pass", [], "passed"),
        (None, "fail", [("lost-effect", "pay")], "false alarm"),
        (None, "inconclusive", [], "inconclusive"),
        (("lost-effect", "pay"), "pass", [], "missed"),
        (("lost-effect", "pay"), "fail", [("lost-effect", "pay")], "found"),
        (
            ("lost-effect", "pay"),
            "fail",
            [("lost-effect", "ship"), ("changed-effect", "pay")],
            "misnamed",
        ),
        (("resume-crashed", None), "fail", [("resume-crashed", "pay")], "misnamed"),
    ],
)
def test_only_the_expected_kind_at_the_expected_node_is_a_hit(damage, verdict, findings, grade):
    found = [SimpleNamespace(kind=kind, nodes=(node,)) for kind, node in findings]
    case = Sample(0, CORRECT[0].program, damage=damage and Damage(*damage))
    assert case.grade(SimpleNamespace(verdict=verdict, findings=found)) == grade
