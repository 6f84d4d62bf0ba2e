"""psycopg connects in native code, so its address is checked and redirected before that."""

import functools
import importlib
import os
import sys
from collections.abc import Callable
from typing import Any

from ..core import Probe
from ..imports import when_imported
from .hosts import Hosts

# A hosted server's URL may insist on these, and the stand-in asks for no password to bind.
_RELAXED = {
    "channel_binding": "disable",
    "require_auth": "",
    "sslnegotiation": "postgres",
    "sslrootcert": "",
}


def install(hosts: Hosts) -> None:
    for module, name in (("connection", "Connection"), ("connection_async", "AsyncConnection")):
        when_imported(f"psycopg.{module}", functools.partial(_hook_psycopg, hosts, name))
    when_imported("psycopg2", functools.partial(_hook_psycopg2, hosts))


def _hook_psycopg(hosts: Hosts, name: str, module: Any) -> None:
    connection_class = getattr(module, name)
    connect = connection_class.connect.__func__

    def redirect_and_connect(cls: Any, /, conninfo: str = "", **options: Any) -> Any:
        parse = sys.modules["psycopg.conninfo"].conninfo_to_dict
        error = sys.modules["psycopg.errors"].OperationalError
        return connect(cls, conninfo, **_redirected(hosts, parse(conninfo), options, error))

    connection_class.connect = classmethod(redirect_and_connect)


def _hook_psycopg2(hosts: Hosts, psycopg2: Any) -> None:
    connect = psycopg2.connect

    @functools.wraps(connect)
    def redirect_and_connect(dsn: str | None = None, *args: Any, **options: Any) -> Any:
        given = psycopg2.extensions.parse_dsn(dsn or "")
        error = psycopg2.OperationalError
        connection = connect(dsn, *args, **_redirected(hosts, given, options, error))
        # It sends in native code too, so this is all that tells whose connection it is.
        with importlib.import_module("socket").socket(fileno=os.dup(connection.fileno())) as sock:
            Probe.of_this_process.tell("sending", port=sock.getsockname()[1], task=None)
        return connection

    psycopg2.connect = redirect_and_connect


def _redirected(
    hosts: Hosts, given: dict[str, Any], options: dict[str, Any], error: Callable[[str], Exception]
) -> dict[str, Any]:
    def setting(name: str) -> str:
        variable = "PG" + name.upper().replace("_", "")
        value = options.get(name) or given.get(name) or os.environ.get(variable, "")
        return str(value).partition(",")[0]

    host, port = setting("hostaddr") or setting("host"), int(setting("port") or 5432)
    if host.startswith("/"):  # the folder of a local server's socket
        host = "localhost"
    try:
        host, port = hosts.stand_in_for(host, port) or (host or "localhost", port)
    except ConnectionRefusedError as refusal:
        raise error(refusal.strerror or "") from None
    # Only those that are set, since an older libpq does not know them all.
    relaxed = {name: value for name, value in _RELAXED.items() if setting(name)}
    return options | relaxed | {"host": host, "hostaddr": "", "port": port, "sslmode": "disable"}
