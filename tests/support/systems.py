"""A small system with no broker: an API and workers that share a table of jobs."""

import json

from drilling import write_project

COMMON = """
    import json, os, sqlite3, time, urllib.request
    def send(url, body=None, key=None):
        headers = {"Content-Type": "application/json"} | ({"Idempotency-Key": key} if key else {})
        data = None if body is None else json.dumps(body).encode()
        with urllib.request.urlopen(urllib.request.Request(url, data, headers)) as reply:
            return json.load(reply)
    def sql(statement, *values):
        with sqlite3.connect("jobs.db", timeout=30) as db:
            db.execute("CREATE TABLE IF NOT EXISTS jobs (name PRIMARY KEY, state)")
            return db.execute(statement, values).fetchall()
"""
API = """
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    from common import *
    class Api(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            sql("INSERT OR IGNORE INTO jobs VALUES (?, 'new')", self.path[1:])
            self.do_GET()
        def do_GET(self):
            body = json.dumps(dict(sql("SELECT * FROM jobs"))).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(body)
    ThreadingHTTPServer(("", 8000), Api).serve_forever()
"""
WORKER = """
    from common import *
    from drillkit.marks import step
    @step("bill")
    def bill(name):
        send(os.environ["BANK"] + "/charges", {"job": name}, name if KEYED else None)
    if RECOVERS:
        sql("UPDATE jobs SET state = 'new' WHERE state = 'taken'")
    while True:
        for name, in sql("SELECT name FROM jobs WHERE state = 'new' LIMIT 1"):
            take = "UPDATE jobs SET state = 'taken' WHERE name = ? AND state = 'new' RETURNING 1"
            if sql(take, name):
                bill(name)
                sql("UPDATE jobs SET state = 'done' WHERE name = ?", name)
        time.sleep(0.02)
"""
CLIENT = """
    from common import *
    for name in "ab":
        send(f"{URL}/{name}", {})
    while set((jobs := send(URL)).values()) != {"done"}:
        time.sleep(0.02)
    print(json.dumps(jobs))
"""


def write_system(project, keyed=True, recovers=True, url="os.environ['API']", more=(), **target):
    """`target` changes the target's keys, where None takes one away."""
    target = {
        "processes": {
            "api": {"command": "python api.py", "server": {"port": 8000}},
            "worker": {"command": "python worker.py"},
        },
        "client": "python client.py",
        "quiet": 0.3,
        "env": {"BANK": "${bank.url}", "API": "${api.url}"},
    } | target
    scenario = {
        "target": {key: value for key, value in target.items() if value is not None},
        "services": {"bank": {"kind": "http", "idempotency": "stripe"}},
        **dict(more),
    }
    return write_project(
        project,
        scenario_yaml=json.dumps(scenario),
        common_py=COMMON,
        api_py=API,
        worker_py=WORKER.replace("KEYED", str(keyed)).replace("RECOVERS", str(recovers)),
        client_py=CLIENT.replace("URL", url),
    )
