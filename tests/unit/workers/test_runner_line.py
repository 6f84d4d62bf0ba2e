"""The line to a runner container."""

import socket
import ssl
import struct
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import MagicMock

import trustme

from drillkit.workers.remote.container import SOCKET_VARIABLE, RunnerContainer


def test_a_reply_over_tls_is_read_without_waiting_for_the_next(monkeypatch):
    authority, (here, there) = trustme.CA(), socket.socketpair()
    serving, calling = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("engine.test").configure_cert(serving)
    authority.configure_trust(calling)
    monkeypatch.setenv(SOCKET_VARIABLE, "/engine.sock")
    with ThreadPoolExecutor(1) as thread:
        accepted = thread.submit(serving.wrap_socket, there, server_side=True)
        with (
            calling.wrap_socket(here, server_hostname="engine.test") as caller,
            accepted.result() as engine,
        ):
            client = MagicMock()
            client.containers.create().attach_socket.return_value = caller
            (container := RunnerContainer(client, "image", {})).start()
            frames = ((1, b"op"), (2, b"a warning"), (1, b"ened\nran"))
            engine.sendall(b"".join(struct.pack(">BxxxL", n, len(x)) + x for n, x in frames))

            replies = container.replies()
            assert thread.submit(next, replies).result(timeout=30) == b"opened"
            assert container.last_words == b"a warning"
            engine.close()
            assert list(replies) == []
