"""The history of drills and their findings."""

import itertools
import sqlite3
import statistics
import sys
from pathlib import Path

from drillkit.records.past import Past, PastDrill, PastFinding, Standing
from drillkit.records.paths import apart_from_path
from drillkit.records.results import Results
from drillkit.store.database import Database
from drillkit.store.standing import Sighting, standing, would_have_shown

_DRILLS_IN_A_REPORT = 60
_OF_A_SCENARIO = "(:scenario IS NULL OR scenario = :scenario)"
# A database of this format may be older than the table.
_FAILURES = (
    "CREATE TABLE IF NOT EXISTS failures (scenario TEXT, point TEXT, UNIQUE (scenario, point))"
)


class Logbook:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, results: Results, folder: Path) -> Past:
        row = _row(results, folder).model_dump(mode="json")
        row |= {
            "seed": str(results.seed),
            "started": results.started.isoformat(" ", "microseconds"),
        }
        columns, values = ", ".join(f'"{x}"' for x in row), ", ".join(f":{x}" for x in row)
        at = results.started.timestamp()
        with self._database.transaction(writes=True) as connection:
            # A drill that is killed just after this comes here again when it is continued.
            same = (
                "FROM drills WHERE scenario = :scenario AND started = :started AND folder = :folder"
            )
            connection.execute(f"DELETE FROM sightings WHERE drill IN (SELECT number {same})", row)
            connection.execute(f"DELETE {same}", row)
            added = connection.execute(f"INSERT INTO drills ({columns}) VALUES ({values})", row)
            _add_sightings(connection, results, added.lastrowid)
            connection.executemany(
                "INSERT INTO points VALUES (?, ?, ?) "
                "ON CONFLICT DO UPDATE SET tried = max(tried, excluded.tried)",
                # Also a point that was not reached has had its turn.
                [(results.scenario, x.point, at) for x in results.trials if x.kills],
            )
            failed = (x.kills[0] for x in results.trials if x.kills and x.verdict == "fail")
            connection.execute(_FAILURES)
            connection.executemany(
                "INSERT OR IGNORE INTO failures VALUES (?, ?)",
                [(results.scenario, point) for point in failed],
            )
        return Past(
            drills=tuple(self.drills(results.scenario, _DRILLS_IN_A_REPORT)),
            findings=tuple(self.findings(results.scenario)),
        )

    def drills(self, scenario: str | None = None, latest: int = -1) -> list[PastDrill]:
        """Oldest first."""
        with self._database.transaction() as connection:
            rows = connection.execute(
                f"SELECT * FROM drills WHERE {_OF_A_SCENARIO} ORDER BY started DESC LIMIT :latest",
                {"scenario": scenario, "latest": latest},
            ).fetchall()
        return [PastDrill(**row) for row in reversed(rows)]

    def findings(self, scenario: str | None = None) -> list[PastFinding]:
        with self._database.transaction() as connection:
            rows = connection.execute(
                'SELECT findings.*, is_seen, is_flaky, started, "commit", folder FROM findings '
                "JOIN drills USING (scenario) JOIN sightings ON finding = id AND drill = number "
                f"WHERE {_OF_A_SCENARIO} ORDER BY id, started",
                {"scenario": scenario},
            ).fetchall()
        found = [_finding([*own]) for _, own in itertools.groupby(rows, lambda row: row["id"])]
        return sorted(found, key=lambda x: (list(Standing).index(x.standing), x.scenario, x.title))

    def witnesses(self, scenario: str) -> set[str]:
        """For each finding, open or fixed, the point that showed it best."""
        with self._database.transaction() as connection:
            rows = connection.execute("SELECT point FROM findings WHERE scenario = ?", [scenario])
            return {apart_from_path(point)[0] for (point,) in rows if point}

    def failed_points(self, scenario: str) -> set[str]:
        with self._database.transaction(writes=True) as connection:
            connection.execute(_FAILURES)
            rows = connection.execute("SELECT point FROM failures WHERE scenario = ?", [scenario])
            return {point for (point,) in rows}

    def last_tried(self, scenario: str, kills: int = sys.maxsize) -> dict[str, float]:
        """The points of open findings come first, but leave half of the `kills` to the rest."""
        still_open = {x.id for x in self.findings(scenario) if x.standing is not Standing.FIXED}
        with self._database.transaction() as connection:
            tried, witnesses = (
                connection.execute(f"SELECT {columns} WHERE scenario = ?", [scenario]).fetchall()
                for columns in ("name, tried FROM points", "id, point FROM findings")
            )
        times: dict[str, float] = dict(tried)
        urgent = {point for id, point in witnesses if point and id in still_open}
        in_turn = sorted(urgent, key=lambda point: (times.get(point, 0), point))
        return times | dict.fromkeys(in_turn[: kills // 2], -1)


def _row(results: Results, folder: Path) -> PastDrill:
    times = results.recovery_times
    return PastDrill(
        **results.model_dump(
            include={"scenario", "started", "seconds", "verdict", "commit", "seed"}
        ),
        trials=len(results.trials),
        findings=len(results.findings),
        coverage=round(results.coverage, 4),
        median_recovery_seconds=round(statistics.median(times), 3) if times else None,
        slowest_recovery_seconds=max(times, default=None),
        repeated_tokens=results.most_repeated_tokens,
        folder=str(folder.resolve()),
    )


def _add_sightings(connection: sqlite3.Connection, results: Results, drill: int | None) -> None:
    trials = {trial.name: trial for trial in results.trials}
    for each in results.findings:
        trial = trials[each.evidence.trial]
        witness = trial.title, trial.point if trial.kills else None
        connection.execute(
            "INSERT OR REPLACE INTO findings VALUES (?, ?, ?, ?, ?, ?)",
            (each.id, results.scenario, each.title, each.what, *witness),
        )
    flaky = {each.id: each.flaky for each in results.findings}
    known = connection.execute(
        "SELECT id, title, witness, point FROM findings WHERE scenario = ?", [results.scenario]
    )
    connection.executemany(
        "INSERT INTO sightings VALUES (?, ?, ?, ?)",
        [
            (id, drill, id in flaky, flaky.get(id, False))
            for id, title, witness, point in known
            if id in flaky or would_have_shown(results, title, witness, point)
        ],
    )


def _finding(rows: list[sqlite3.Row]) -> PastFinding:
    rows = list(itertools.dropwhile(lambda row: not row["is_seen"], rows))
    seen = [row for row in rows if row["is_seen"]]
    return PastFinding(
        **{name: seen[-1][name] for name in ("scenario", "id", "title", "what", "folder")},
        standing=standing([Sighting(x["is_seen"], x["is_flaky"], x["commit"]) for x in rows]),
        first_seen=seen[0]["started"],
        last_seen=seen[-1]["started"],
        times_seen=len(seen),
        times_tested=len(rows),
    )
