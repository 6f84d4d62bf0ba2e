"""Drills of several machines on one Postgres server."""

import asyncio
import subprocess
import sys

from drilling import until

from drillkit.services.kinds.postgres import server
from drillkit.services.kinds.postgres.keys import PostgresService

PRINTS_A_NAME = "from drillkit.ownership.names import new_name; print(new_name())"


def test_a_clone_keeps_its_databases_while_it_lives(own_server, tmp_path, monkeypatch):
    """Seen from here, a clone's name is of this place, and no process has its id."""
    url, admin = own_server
    name = subprocess.check_output([sys.executable, "-c", PRINTS_A_NAME], text=True).strip()
    spec = PostgresService(kind="postgres", server_env="SERVER")
    monkeypatch.setenv("SERVER", url)

    def databases():
        query = "SELECT datname FROM pg_database WHERE datname ~ '^drillkit'"
        return {each for (each,) in admin.execute(query)}

    async def another_drill():
        async with server.open_postgres("db", spec, tmp_path, None):
            pass

    async def drills():
        with monkeypatch.context() as patch:
            patch.setattr(server, "new_name", lambda: name)
            clone = server.PostgresServer("db", spec, None)
        await clone.start()
        await clone.make_template(tmp_path)
        await clone.database(plain_ids=False).__aenter__()
        assert len(own := databases()) == 2
        for suffix in ("", "_3"):  # as an earlier release left them
            admin.execute(f'CREATE DATABASE "drillkit_{name.rpartition("_")[0]}_0123abcd{suffix}"')

        await another_drill()
        assert databases() == own

        await clone._admin.close()  # as by its death
        sessions = "SELECT FROM pg_stat_activity WHERE application_name ~ '^drillkit'"
        until(lambda: not admin.execute(sessions).rowcount)
        await another_drill()
        assert databases() == set()

    asyncio.run(drills())
