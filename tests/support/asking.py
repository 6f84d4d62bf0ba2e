"""Asks a drill's model sources directly, with no gateway in front."""

import asyncio
from datetime import UTC, datetime
from pathlib import Path

from drillkit.common.clocks import Clock
from drillkit.llm.conversation import EmbeddingRequest, Message, Question
from drillkit.llm.routing import find_route
from drillkit.llm.sources import Asker, Sources
from drillkit.scenario.keys.models import Embedder, Model


def clock_at(*moment):
    start = datetime(*moment, tzinfo=UTC).timestamp()
    return Clock(start, start + 5)


CLOCK = clock_at(2026, 12, 25, 12, 30, 0)


def question(*messages, api="chat", **fields):
    """A string stands for a user's message."""
    messages = tuple(Message("user", x) if isinstance(x, str) else x for x in messages)
    written = [{"role": message.role, "content": message.text} for message in messages]
    return Question(api, "asked-for", messages, body={"messages": written}, **fields)


def sources_in(folder=Path(), spare=None, secrets=(), offline=None, **more):
    return Sources(folder, spare, secrets, offline, **more)


async def asking(sources, asked, *, variant=0, called="m", clock=CLOCK, asker=(), **model):
    asked = question(asked) if isinstance(asked, str) else asked
    return await sources.answer(
        called, Model(**model), asked, clock, Asker(lambda _: variant, *asker)
    )


def ask(asked, sources=None, **options):
    return asyncio.run(asking(sources or sources_in(), asked, **options))


def embed(texts, sources=None, *, size=None, called="e", **embedder):
    sources = sources or sources_in()
    endpoint = find_route("POST", "/v1/embeddings", {}).endpoint
    request = EmbeddingRequest("asked-for", texts, size)
    return asyncio.run(sources.embed(called, Embedder(**embedder), endpoint, request, CLOCK))
