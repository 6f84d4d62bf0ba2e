"""Holds a drill in which points shared trials against one that killed at every point."""


def differences(merged, everywhere):
    """In words. Causes and nodes count too, and so does each shared point's own verdict."""
    verdicts = {each.title: each.verdict for each in everywhere.trials}
    unlike = [
        f"{point} is {verdicts.get(point)}, but {trial.title} is {trial.verdict}"
        for point, trial in merged.shared_points.items()
        if verdicts.get(point) != trial.verdict
    ]
    one, other = _conclusions(merged), _conclusions(everywhere)
    unlike += [f"only merged: {each}" for each in sorted(one - other)]
    return unlike + [f"only with --all: {each}" for each in sorted(other - one)]


def _conclusions(results):
    findings = (f"{x.kind} ({x.cause}, {x.id}) in {sorted(x.nodes)}" for x in results.findings)
    return {results.verdict, *findings, *(each.code for each in results.doubts)}
