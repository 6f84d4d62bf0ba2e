"""What a log shows while a drill runs."""

from drilling import eventually

from drillkit.records.events import PhaseStarted
from drillkit.report import gauges
from drillkit.report.progress import showing_progress


def lines_of(runs, seconds, ends_a_run):
    now = 0
    phase, lines = gauges.Phase("Kills", runs, lambda: now), []
    for now in range(1, seconds + 1):
        if ends_a_run(now):
            phase.count_one(has_failed=now == 6)
        lines += filter(None, [phase.line_if_due()])
    return lines


def test_a_long_phase_has_ever_fewer_lines_with_the_time_left():
    assert lines_of(100, 200, lambda second: second > 4 and second % 2 == 0) == [
        "Kills: 3 of 100 runs done, 1 failed, 10 s so far, about 3 min left",
        "Kills: 8 of 100 runs done, 1 failed, 20 s so far, about 3 min left",
        "Kills: 18 of 100 runs done, 1 failed, 40 s so far, about 3 min left",
        "Kills: 38 of 100 runs done, 1 failed, 80 s so far, about 2 min left",
        "Kills: 68 of 100 runs done, 1 failed, 2 min so far, about 64 s left",
        "Kills: 98 of 100 runs done, 1 failed, 3 min so far, about 4 s left",
    ]


def test_a_quick_phase_has_none():
    assert lines_of(9, 9, lambda _: True) == []


def test_a_log_gets_a_sign_of_life_during_one_long_run(monkeypatch, capsys):
    monkeypatch.setattr(gauges, "_QUIET_SECONDS", 0.05)
    said = []

    @eventually
    def has_a_sign():
        said.append(capsys.readouterr().out)
        assert "\nBaselines: 0 of 3 runs done, " in "".join(said)

    with showing_progress() as listen:
        listen(PhaseStarted("Baselines", 3))
        has_a_sign()
