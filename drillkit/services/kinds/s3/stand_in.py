"""The S3 stand-in: each write is a point, and the objects are read off at the end."""

import contextlib
import re
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

from aiohttp import web

from drillkit.common.errors import SetupError
from drillkit.common.limits import MAX_FILES
from drillkit.records.attempts import Attempt, Disposition
from drillkit.services.aws.stand_in import AwsStandIn, response_of
from drillkit.services.kinds.s3.keys import S3Service
from drillkit.services.kinds.s3.request import (
    CREATE_BUCKET,
    DELETE_OBJECTS,
    Deletions,
    taken_apart,
)
from drillkit.services.ledger import STAMPS, Ledger
from drillkit.services.tally import Tally
from drillkit.services.web import origin_of, read_as_sent

if TYPE_CHECKING:
    from drillkit.services.kinds.s3.store import Store

_BUCKET = re.compile(r"[a-z0-9][a-z0-9._-]{1,61}[a-z0-9]")


class S3StandIn(AwsStandIn[S3Service]):
    def _store(self, ledger: Ledger) -> "Store":
        from drillkit.services.kinds.s3.store import Store  # slow to import

        seeds = self.site.backends.get(self.name) or {}
        return ledger.memory(self.name, lambda: Store(self.name, self.spec, seeds))

    @contextlib.asynccontextmanager
    async def trial(self, ledger: Ledger, workspace: Path) -> AsyncIterator[None]:
        with contextlib.closing(self._store(ledger)):
            yield

    async def answer_own(self, incoming: web.BaseRequest) -> web.StreamResponse:
        ledger, origin = self.site.ledger, origin_of(incoming)
        body, store = await read_as_sent(incoming), self._store(ledger)
        request = taken_apart(incoming, self.spec.hosts)
        attempt = Attempt(
            service=self.name, method=request.write or incoming.method, path=request.path
        )
        # A program that looks for its bucket would make it, and set it up, itself.
        is_asked_for = request.write == CREATE_BUCKET or not (request.key or incoming.query)
        if not (self.spec.buckets or is_asked_for) and _BUCKET.fullmatch(request.bucket):
            store.take_to_exist(request.bucket)
        if not request.write:
            read = await ledger.read(attempt, origin)
            await read(Disposition.READ, None)
            return response_of(self.call(store, incoming, request.url, body), incoming.method)
        batch = Deletions(body if request.write == DELETE_OBJECTS else b"")
        write = await ledger.write(attempt, origin, can_be_late=True, items=len(batch.keys))
        body = batch.without(write.failing) if write.failing else body
        answer = self.call(store, incoming, request.url, body)
        outcome = Disposition.COMMITTED if answer.status < 400 else Disposition.REJECTED
        if write.failing and answer.status < 400:
            answer = answer._replace(body=batch.with_errors(answer.body, write.failing))
        paths = [f"{request.path}/{key}" for key in batch.keys] or [request.path]
        outcomes = (
            Disposition.REJECTED if x in write.failing else outcome for x in range(len(paths))
        )
        parts = ({"path": x, "disposition": y} for x, y in zip(paths, outcomes, strict=True))
        await write.of_items([attempt.model_copy(update=each) for each in parts])
        return response_of(answer, incoming.method)

    async def final_effects(self, ledger: Ledger, template: Path, workspace: Path) -> list[Attempt]:
        store, tally, effects = self._store(ledger), Tally("objects", MAX_FILES), []
        writers = {each.path: each for each in ledger.commits if each.service == self.name}
        ledger.names[self.name].update(path[1:] for path in (*writers, *store.stored()))
        for effect in store.effects():
            # A form names its key in its body.
            writer = writers.get(effect.path) or writers.get("/" + effect.path.split("/")[1])
            stamp = {name: getattr(writer, name) for name in STAMPS} if writer else {}
            effects.append(effect.model_copy(update=stamp))
            tally.add(effect.content)
            if excess := tally.excess():
                raise SetupError(
                    f"a run left {excess} in {self.name}, which is the limit. List what does not "
                    "matter under its `ignore`."
                )
        ledger.uncompared += [
            f"{self.name}{path}: a multipart upload that was never completed, and is billed until "
            "a lifecycle rule aborts it"
            for path in sorted(set(store.open_uploads()))
        ]
        if ignored := self.spec.ignore and [x for x in writers if self.spec.ignores(x[1:])]:
            ledger.uncompared += [f"{self.name}{path} (ignored)" for path in sorted(ignored)]
        return effects
