"""One trial's part of moto, which runs in drillkit's own process and listens nowhere.

moto keeps its state in globals. Each call puts the trial's there, and what was there back, so that
no trial sees another's, and all have the same account and names.
"""

import contextlib
import functools
import os
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from moto.backends import get_backend
from moto.core import DEFAULT_ACCOUNT_ID
from moto.core.model_instances import model_data
from moto.core.request import Request
from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug.test import run_wsgi_app

ACCOUNT_ID = os.environ.get("MOTO_ACCOUNT_ID", DEFAULT_ACCOUNT_ID)

_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")
_IN_USE = threading.RLock()  # The drills of one process may run in several threads.
_app = functools.cache(create_backend_app)

Headers = Iterable[tuple[str, str]]


class Answer(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: bytes


class Account:
    def __init__(self, service: str, backend: Any) -> None:
        self._service, self.backend, self._app = service, backend, _app(service)
        self._globals: dict[str, object] = {"bucket_accounts": {}} if service == "s3" else {}
        self._models: list[Any] = []

    @contextlib.contextmanager
    def in_use(self) -> Iterator[Any]:
        """Gives the backend. Nothing within may await."""
        with _IN_USE, contextlib.ExitStack() as stack:
            everyones = get_backend(self._service)
            stack.callback(everyones.__setitem__, ACCOUNT_ID, everyones[ACCOUNT_ID])
            everyones[ACCOUNT_ID] = defaultdict(lambda: self.backend)  # in every region
            for name, own in self._globals.items():
                stack.callback(setattr, everyones, name, getattr(everyones, name))
                setattr(everyones, name, own)
            for model in model_data[self._service].values():  # It would keep each for ever.
                stack.callback(setattr, model, "instances_tracked", model.instances_tracked)
                model.instances_tracked = self._models
            yield self.backend

    def call(self, method: str, url: str, headers: Headers, body: bytes) -> Answer:
        """Raises what moto does for a request that it cannot deal with."""
        given = {name.title(): value for name, value in headers}
        given |= {"X-Moto-Account-Id": ACCOUNT_ID, "Content-Length": str(len(body))}
        if method == "PUT" and given.get("Content-Type", "").startswith(_FORMS):
            del given["Content-Type"]  # curl calls any body a form, and moto would lose it.
        environ = Request.from_primitives(method, url, given, body).environ
        environ["RAW_URI"] = url
        with self.in_use():
            chunks, status, answered = run_wsgi_app(self._app, environ, buffered=True)
        return Answer(int(status[:3]), list(answered), b"".join(chunks))

    def close(self) -> None:
        """Large objects lie in temporary files."""
        for each in self._models:
            getattr(each, "dispose", int)()
