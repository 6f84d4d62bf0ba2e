"""Results made from judged histories, for tests of what comes after a drill."""

from datetime import UTC, datetime, timedelta

from histories import expect, history, post

from drillkit.drill import verdict
from drillkit.judge.compare.damage import judge
from drillkit.judge.explain.findings import describe, group_by_cause
from drillkit.records.results import Results
from drillkit.records.verdicts import UNDECIDED

HOSTILE = "=1+1 <script>window.hit=1</script><img src=x>[red]\x1b[2J\uffff | @all ``` [a](b)"
REPLAY = "drillkit replay " + "/a/long/path" * 12
POINTS = ("before:node", "returned:node", "saved:other")
DAY = datetime(2026, 1, 1, tzinfo=UTC)


def drilled(fails=True, tried=POINTS, day=0, text="plain", **facts):
    """If it `fails`, a kill at the first of POINTS charges twice."""

    def charge(life=0):
        return post("/charges", {"note": text}, life=life)

    expectation, runs = expect(lambda _: {"attempts": [charge()]}), {}
    for number, point in enumerate(tried, 1):
        is_doubled = fails and point == POINTS[0]
        run = history([charge(), *[charge(1)] * is_doubled], killed=True, stderr=text)
        trial = run.trial.model_copy(update={"name": f"trial-{number}", "kills": (point,)})
        runs[trial.name] = run.model_copy(update={"trial": trial})
    judgements = [judge(run, expectation) for run in runs.values()]
    findings = [
        describe(cases, runs[cases[0].trial.name], expectation, REPLAY, flaky=False)
        for cases in group_by_cause(judgements)
    ]
    trials = [each.result for each in judgements]
    usual = {
        "scenario": "test",
        "seed": 7,
        "runtime": "process",
        "command": "python x.py",
        "started": DAY + timedelta(day),
        "seconds": 1,
        "points": len(POINTS),
        "point_names": POINTS,
        "resume_limit_seconds": 20,
        "findings": findings,
        "trials": trials,
    }
    results = Results(**UNDECIDED | usual | facts)
    return results if "verdict" in facts else verdict.of_drill(results)
