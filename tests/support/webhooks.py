"""A webhook of the test's own."""

import contextlib
import http.server
import json
import threading

SECRET_PATH = "/hooks/T0-swordfish"


class Hook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.answers.pop(0) if self.server.answers else 200
        self.server.heard += [body] * (status == 200)
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def receiver():
    with http.server.HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.answers, server.heard = [], []
        server.url = f"http://127.0.0.1:{server.server_port}{SECRET_PATH}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def news(hook):
    heard, hook.heard = hook.heard, []
    return [event["kind"] for notice in heard for event in notice["events"]]
