"""A model provider on loopback, for drills and tests to use as an upstream."""

import asyncio
import contextlib
import json
import threading
import uuid
from dataclasses import dataclass, field

from aiohttp import web


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    query: dict


@dataclass
class Provider:
    url: str = ""
    """The /v1 base."""
    requests: list[Request] = field(default_factory=list)

    @property
    def calls(self):
        return len(self.requests)


@contextlib.contextmanager
def upstream(respond, host="127.0.0.1"):
    """Serves each request with `respond(body)`, which may block.

    It returns text, a `tool_call(...)`, a list of vectors, or a whole `web.Response`.
    """
    provider = Provider()

    async def handle(request):
        body = await request.json()
        headers, query = dict(request.headers), dict(request.query)
        provider.requests.append(Request(request.path, headers, body, query))
        said = await asyncio.to_thread(respond, body)
        return said if isinstance(said, web.Response) else web.json_response(_reply(body, said))

    async def start():
        app = web.Application()
        app.router.add_post("/{path:.*}", handle)
        runner = web.AppRunner(app)
        await runner.setup()
        await web.TCPSite(runner, host, 0).start()
        return runner

    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    runner = asyncio.run_coroutine_threadsafe(start(), loop).result()
    provider.url = f"http://{host}:{runner.addresses[0][1]}/v1"
    try:
        yield provider
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def tool_call(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": f"call_{uuid.uuid4().hex[:24]}", "type": "function", "function": function}
    return {"content": None, "tool_calls": [call]}


def error(status, message="", code=None, headers=None):
    body = {"error": {"message": message, "code": code}}
    return web.json_response(body, status=status, headers=headers)


def _reply(body, said):
    if isinstance(said, list):
        return {"data": [{"index": index, "embedding": x} for index, x in enumerate(said)]}
    message = {"role": "assistant"} | ({"content": said} if isinstance(said, str) else said)
    ending = "tool_calls" if "tool_calls" in message else "stop"
    return {
        "object": "chat.completion",
        "model": body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": ending}],
        "usage": {"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25},
    }
