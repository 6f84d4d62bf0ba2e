"""One sealed run of a draft, with no kill."""

import asyncio
import secrets
from collections.abc import Mapping
from pathlib import Path

from drillkit.onboarding.draft import Draft
from drillkit.onboarding.effects import WHOLE_WORKSPACE
from drillkit.options import Options
from drillkit.ownership.names import temporary_folder
from drillkit.records.history import History, Trial
from drillkit.scenario.load import load_project
from drillkit.scenario.schema import Project
from drillkit.services.kinds.files import FilesService
from drillkit.workers.pool_setup import open_local_pool

LIMIT_SECONDS = 300


def project_of(draft: Draft, folder: Path) -> Project:
    """By way of the text, so that what is tried is what gets written."""
    with temporary_folder() as scratch:
        (file := Path(scratch, "scenario.yaml")).write_text(draft.text(), "utf-8")
        return load_project(file).model_copy(update={"folder": folder})


def dry_run(project: Project, runtime: str, env: Mapping[str, str]) -> tuple[History, str]:
    """Also returns the runtime that it ran in."""
    project = project.with_target(env={**project.scenario.target.env, **env})
    everything = {WHOLE_WORKSPACE: FilesService.model_construct(kind="files", path=".")}
    scenario = project.scenario.model_copy(
        update={"services": project.scenario.services | everything}
    )

    async def run(out: Path) -> tuple[History, str]:
        watched = project.model_copy(update={"scenario": scenario})
        options = Options(out=out, runtime=runtime, jobs=1)
        async with open_local_pool(watched, options, secrets.token_bytes(32)) as pool:
            trial = Trial(name="dry-run", hash_seeds=(1,))
            return await pool.run(trial, LIMIT_SECONDS, cold=True), pool.runtime

    with temporary_folder() as out:
        return asyncio.run(run(Path(out)))
