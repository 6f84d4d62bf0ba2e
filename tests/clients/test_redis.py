"""The `redis` stand-in, with the real server and the real client."""

import asyncio
import json
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import arq
import celery
import pytest
import redis
import rq
from drilling import until, write_project
from redis_fixtures import redis_stand_in
from rq.scheduler import RQScheduler

from drillkit.common.errors import SetupError
from drillkit.records.history import SET
from drillkit.scenario.hosts import suggestion_for
from drillkit.services.kinds.redis.keys import RedisService

each_protocol = pytest.mark.parametrize("protocol", [2, 3])


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    keys = {"ignore": ["debug:*"], "compare": ["cache:prices"]}
    with redis_stand_in(tmp_path_factory.mktemp("redis"), **keys) as cache:
        yield cache


@pytest.fixture
def cache(served):
    served.new_trial()
    return served


@pytest.fixture
def background():
    with ThreadPoolExecutor() as pool:
        yield pool.submit


def applied(cache):
    points = (x for x in cache.witness.points if x.startswith("applied"))
    return [each.partition("cache:")[2] for each in points]


@each_protocol
def test_each_type_of_key_is_an_effect_by_its_content(cache, protocol):
    client = cache.client(protocol=protocol, username="anyone", password="anything")
    client.set("order:7", json.dumps({"cents": 5}), ex=9000)
    client.rpush("feed", "a", "b")
    client.hset("user", mapping={"name": "Ada"})
    client.sadd("tags", "y", "x")
    client.zadd("top", {"ada": 1.5})
    client.xadd("log", {"what": "paid"})
    client.set("gone", 1)
    client.delete("gone")
    cache.client(protocol=protocol, db=2).incr("feed")

    assert cache.contents() == {
        "/order/7": {"value": {"cents": 5}},
        "/feed": {"items": ["a", "b"]},
        "/user": {"fields": {"name": "Ada"}},
        "/tags": {"members": {SET: ["x", "y"]}},
        "/top": {"scores": {"ada": 1.5}},
        "/log": {"items": [{"what": "paid"}]},
        "/db2/feed": {"value": 1},
    }
    assert [path for path, x in cache.effects().items() if x.metadata["expires"]] == ["/order/7"]


def test_a_trial_finds_nothing_of_the_last(cache):
    client = cache.client()
    client.set("left", 1)
    client.config_set("notify-keyspace-events", "KEA")
    script = client.script_load("return 1")
    cache.new_trial()
    client = cache.client()
    assert (client.dbsize(), client.script_exists(script)) == (0, [False])
    assert client.config_get("notify-keyspace-events") == {"notify-keyspace-events": ""}


@each_protocol
def test_what_comes_together_has_one_point_and_what_changes_nothing_has_none(cache, protocol):
    client = cache.client(protocol=protocol)
    assert client.pipeline().incr("a").get("a").sadd("b", 1).execute() == [1, "1", 1]
    assert client.pipeline(transaction=False).incr("c").incr("c").execute() == [1, 2]
    assert client.eval("return redis.call('INCR', KEYS[1])", 1, "d") == 1
    assert client.eval("return redis.call('GET', KEYS[1])", 1, "d") == "1"
    assert (client.set("a", 2, nx=True), client.delete("e"), client.sadd("b", 1)) == (None, 0, 0)

    assert applied(cache) == ["INCRBY:/a", "INCRBY:/c", "EVAL:/d"]
    assert [each.path for each in cache.ledger.commits] == ["/b", "/a", "/c", "/d"]


def test_a_transaction_that_is_called_off_writes_nothing(cache):
    with cache.client().pipeline() as pipe:
        pipe.watch("a")
        cache.client().set("a", 1)
        pipe.multi()
        with pytest.raises(redis.WatchError):
            pipe.rpush("b", 1).execute()
    assert [each.path for each in cache.ledger.commits] == ["/a"]


@pytest.mark.parametrize(("kind", "left"), [("received", {}), ("applied", {"/a": 1, "/b": 1})])
def test_a_kill_finds_a_pipeline_unanswered_and_whole_or_not_at_all(cache, background, kind, left):
    cache.new_trial(f"{kind}:-:cache:INCRBY:/a")
    sent = background(cache.client().pipeline(transaction=False).incr("a").incr("b").execute)
    assert cache.witness.aim_reached.wait(30)
    cache.restart()
    assert isinstance(sent.exception(), redis.ConnectionError)
    assert {path: x["value"] for path, x in cache.contents().items()} == left


@each_protocol
def test_a_message_reaches_its_subscriber_and_is_an_effect(cache, protocol):
    client = cache.client(protocol=protocol)
    with client.pubsub() as listener:
        listener.subscribe("news", "other")
        heard = [listener.get_message(timeout=30)["channel"] for _ in range(2)]
        assert client.publish("news", '{"n": 1}') == 1
        assert (heard, listener.get_message(timeout=30)["data"]) == (["news", "other"], '{"n": 1}')
        listener.unsubscribe()
        assert [listener.get_message(timeout=30)["data"] for _ in range(2)] == [1, 0]
    effects = [x for x in cache.ledger.attempts if x.disposition == "applied"]
    assert [(x.method, x.path, x.content) for x in effects] == [("PUBLISH", "/news", {"n": 1})]


@each_protocol
def test_a_blocked_command_is_a_poll_until_there_is_something(cache, background, protocol):
    client = cache.client(protocol=protocol)
    client.xadd("log", {"n": 1})
    assert client.blpop("jobs", 0.01) is None
    for wait, write, has in [
        (lambda: client.blpop("jobs"), lambda: client.rpush("jobs", "job"), "job"),
        (lambda: client.xread({"log": "$"}, block=0), lambda: client.xadd("log", {"m": 2}), "'m'"),
    ]:
        cache.ledger.polls.forget()
        waiting = background(wait)
        until(lambda: cache.ledger.polls.finds_no_job(cache.witness))
        write()
        assert has in str(waiting.result()) and "'n'" not in str(waiting.result())


def test_a_dead_process_takes_no_job(cache, background):
    waiting = background(cache.client().blpop, "jobs")
    until(lambda: cache.ledger.polls.finds_no_job(cache.witness))
    cache.restart()
    cache.client().rpush("jobs", "a")
    assert isinstance(waiting.exception(), redis.ConnectionError)
    assert cache.contents() == {"/jobs": {"items": ["a"]}}


def test_a_workers_wait_times_out_once_when_time_passes(cache, background):
    client = cache.client()
    client.rpush("other", 1)
    for has_a_lease in (True, False):
        cache.ledger.polls.forget()
        waiting = background(client.blpop, "jobs", 600)
        until(lambda: cache.ledger.polls.finds_no_job(cache.witness))
        assert cache.outlast_a_lease() == has_a_lease
        if has_a_lease:
            assert waiting.result() is None
    cache.restart()


def test_what_could_reach_beyond_the_trial_is_refused(cache, tmp_path):
    client = cache.client()
    with socket.create_server(("127.0.0.1", 0)) as own:
        port = own.getsockname()[1]
        client.set("a", 1)
        commands = [
            ("REPLICAOF", "127.0.0.1", port),
            ("MIGRATE", "127.0.0.1", port, "a", 0, 100),
            ("EVAL", f"return redis.call('MIGRATE', '127.0.0.1', {port}, 'a', 0, 100)", 0),
            ("CONFIG", "SET", "dir", str(tmp_path)),
            ("MODULE", "LOAD", str(tmp_path / "absent.so")),
            ("ACL", "SETUSER", "target", "+@all"),
            ("SHUTDOWN",),
        ]
        for words in commands:
            with pytest.raises(redis.ResponseError, match="drillkit refuses"):
                client.execute_command(*words)
        own.setblocking(False)
        with pytest.raises(BlockingIOError):
            own.accept()
    assert len(cache.witness.refused) == len(commands)
    assert cache.witness.refused[:4:3] == ["REPLICAOF on cache", "CONFIG SET on cache"]
    assert client.get("a") == "1"


def test_the_settings_do_not_give_the_servers_own_password_away(cache):
    settings = cache.client().config_get("port", "requirepass")
    with socket.create_connection(("127.0.0.1", int(settings["port"]))) as direct:
        direct.sendall(f"AUTH '{settings['requirepass']}'\r\n".encode())
        assert direct.recv(100).startswith(b"-WRONGPASS")


@pytest.mark.parametrize(
    ("sent", "answer"),
    [
        (b"PING\r\n", b"+PONG"),
        (b"*1\r\n$x\r\n", b"-ERR Protocol error"),
        (b"*1\r\n:1\r\n", b"-ERR Protocol error"),
        (b"SET a\r\n", b"-ERR wrong number"),
        (b"BLPOP a soon\r\n", b"-ERR timeout"),
        (b"XREAD BLOCK 0 STREAMS a\r\n", b"-ERR"),
        (b"EXEC\r\n", b"-ERR EXEC without MULTI"),
        (b"RESET\r\nECHO b\r\n", b"+RESET\r\n$1\r\nb"),
        (b"MULTI\r\nBLPOP a 0\r\nEXEC\r\n", b"+OK\r\n+QUEUED\r\n*1\r\n"),
        (b"JSON.GET a\r\n", b"-ERR unknown command 'JSON.GET': the server of cache lacks the JSON"),
    ],
)
def test_odd_input_gets_the_answer_of_a_server(cache, sent, answer):
    with socket.create_connection(("127.0.0.1", int(cache.port))) as sock:
        sock.sendall(sent)
        assert sock.makefile("rb").read(len(answer)) == answer


def test_only_what_shows_itself_to_serve_the_program_is_left_out(cache):
    client = cache.client()
    client.set("debug:1", 1)
    client.pipeline().set("debug:gone", 1).delete("debug:gone").execute()
    client.set("job-7", "token", nx=True, ex=30)
    client.set("cache:answer", "yes", ex=30)
    cache.witness.is_saving = lambda origin: True
    client.hset("threads:1", "state", "{}")
    cache.witness.is_saving = lambda origin: False
    # These only look like such keys.
    client.set("cache:prices", 5, ex=30)
    client.set("cache:for-ever", 5)
    client.pipeline().rpush("cache:feed", "word").expire("cache:feed", 30).execute()
    client.pipeline().set("quota", 0, nx=True, ex=30).incr("quota").execute()
    client.set("result", '{"cents": 5}', nx=True, ex=30)
    look_alikes = ["unacked", "checkpoint:1", "rq:notes", "celery"]
    client.mset(dict.fromkeys(look_alikes, 1))

    assert {path[1:].replace("/", ":") for path in cache.effects()} == {
        *("cache:prices", "cache:for-ever", "cache:feed", "quota", "result", *look_alikes)
    }
    assert cache.ledger.uncompared == [
        "cache:* in cache (a cache)",
        "debug:* in cache (ignored)",
        "job-7 in cache (a lock or a mark that expires)",
        "threads:* in cache (checkpoints)",
    ]
    assert {"debug:1", "debug:gone", "quota"} < cache.ledger.names["cache"]
    assert not any("debug" in each or "threads" in each for each in applied(cache))


def test_a_heartbeat_between_polls_is_no_work(cache):
    client = cache.client()
    for beat in range(3):
        client.set("worker-a", beat, ex=30)
        client.blpop("jobs", 0.001)
    assert (applied(cache), cache.contents()) == (["SET:/worker-a"], {})


def test_a_named_heartbeat_is_no_work_in_a_process_that_never_polls(cache):
    client = cache.client()
    for beat in range(3):
        client.set("heartbeat:api", f"beat {beat}", ex=30)
    assert applied(cache) == ["SET:/heartbeat/api"]


def test_what_a_reader_of_a_stream_writes_for_each_entry_is_no_heartbeat(cache):
    client, last = cache.client(protocol=2), "0"
    for number in range(3):
        client.xadd("orders", {"n": number})
        ((_, ((last, _),)),) = client.xread({"orders": last}, block=1)
        client.set("total", number, ex=30)
        assert not client.xread({"orders": last}, block=1)
    assert cache.contents()["/total"] == {"value": 2}
    assert "SET:/total#3" in applied(cache)


def test_what_a_script_counts_up_is_no_lock_and_no_cache(cache):
    client = cache.client()
    for key in ("quota", "cache:hits"):
        client.set(key, 0, nx=True, ex=30)
        client.eval("return redis.call('INCR', KEYS[1])", 1, key)
    lock = client.lock("billing", timeout=30)
    assert lock.acquire() and lock.extend(30)
    assert cache.contents() == {"/quota": {"value": 1}, "/cache/hits": {"value": 1}}


def test_a_script_that_publishes_is_named_as_not_compared(cache):
    cache.client().register_script("return redis.call('PUBLISH', 'news', 1)")()
    assert cache.contents() == {}
    assert cache.ledger.uncompared == ["the messages that a script publishes in cache"]


def test_a_key_that_only_resembles_a_queues_is_compared(cache):
    client = cache.client()
    with celery.Celery(broker=cache.url, set_as_current=False) as app:
        app.send_task("bill")
    client.hset("unacked", "tag", "message")
    client.rpush("alerts:unacked", "fire")

    client.rpush("inbox", "a")
    client.lmove("inbox", "archive")
    client.rpush("archive", "b")

    client.set("arq:queue:health-check", "Jan-01 j_complete=0", ex=30)
    cache.witness.task_behind = lambda origin: "remind"
    client.zadd("due", {"ada": 1})
    client.zrangebyscore("due", "-inf", int(time.time() * 1000), 0, 10)
    assert {*cache.contents()} == {"/celery", "/alerts/unacked", "/archive", "/due"}


def test_a_named_lock_runs_out_whatever_it_holds(cache):
    cache.client().set("lock:billing", json.dumps({"owner": "a"}), nx=True, ex=600)
    cache.restart()
    assert cache.outlast_a_lease()
    assert (cache.client().exists("lock:billing"), cache.contents()) == (0, {})


def test_time_passes_as_far_as_a_dead_process_holds_a_lock_and_loses_no_key(cache):
    client = cache.client()
    assert client.lock("billing", timeout=600).acquire()
    client.set("mailed", 1, nx=True, ex=86400)
    client.set("receipt", "paid", ex=60)
    assert not cache.outlast_a_lease()

    cache.restart()
    client = cache.client()
    assert not any(client.lock("billing").acquire(blocking=False) for _ in range(2))
    assert cache.ledger.polls.is_blocked(cache.witness)
    assert cache.outlast_a_lease()
    assert (client.exists("billing", "receipt"), client.get("mailed")) == (0, "1")
    assert not cache.outlast_a_lease()
    assert cache.contents() == {"/receipt": {"value": "paid"}}


@each_protocol
def test_a_dead_consumers_entry_grows_as_old_as_a_claim_asks(cache, protocol):
    client = cache.client(protocol=protocol)
    client.xgroup_create("orders", "shipping", id="0", mkstream=True)
    entry = client.xadd("orders", {"n": 1})
    client.xreadgroup("shipping", "first", {"orders": ">"})
    assert not cache.outlast_a_lease()

    cache.restart()
    client = cache.client(protocol=protocol)
    assert client.xautoclaim("orders", "shipping", "second", 300_000)[1] == []
    assert cache.outlast_a_lease()
    (pending,) = client.xpending_range("orders", "shipping", "-", "+", 9)
    assert 300_000 <= pending["time_since_delivered"] < 3_600_000
    assert client.xautoclaim("orders", "shipping", "second", 300_000)[1] == [(entry, {"n": "1"})]
    assert (cache.contents(), cache.ledger.uncompared) == ({}, ["orders in cache (a queue)"])


def test_a_job_of_a_list_or_a_stream_can_be_delivered_again(cache):
    client, offered = cache.client(protocol=2), []
    cache.ledger.took_job = lambda origin, deliver_again: offered.append(deliver_again)
    client.xgroup_create("orders", "shipping", id="0", mkstream=True)
    entry = client.xadd("orders", {"n": 1})
    client.rpush("jobs", "a")

    def work():
        job = client.blmove("jobs", "doing", 0.001)
        entries = client.xreadgroup("shipping", "me", {"orders": ">"})
        client.lrem("doing", 1, "a")
        client.xack("orders", "shipping", entry)
        return job, entries

    first = work()
    assert (first[0], work()) == ("a", (None, []))
    for deliver_again in offered.copy():
        cache.run(deliver_again())
    assert work() == first


def test_a_job_that_no_worker_looks_for_is_an_effect(cache):
    with celery.Celery(broker=cache.url, set_as_current=False) as app:
        app.send_task("bill", [7], queue="billing")
    for name in ("served", "mail"):
        rq.Queue(name, cache.client(decode_responses=False)).enqueue("jobs.send", "ada")
    cache.client().lpop("rq:queue:served")

    async def enqueue():
        pool = await arq.create_pool(arq.connections.RedisSettings.from_dsn(cache.url))
        await pool.enqueue_job("report", month=3)
        await pool.aclose()

    asyncio.run(enqueue())
    billing, mail, report = cache.contents().items()
    assert (billing[0], billing[1]["task"], billing[1]["body"][0]) == ("/billing", "bill", [7])
    assert mail == ("/rq/queue/mail", ["jobs.send", None, "ada"])
    assert report[0] == "/arq/queue" and {"report", "month", 3} <= {*report[1]}


def test_a_job_for_later_is_an_effect_unless_a_scheduler_looks_after_it(cache):
    client = cache.client(decode_responses=False)
    for name in ("bare", "timed"):
        rq.Queue(name, client).enqueue_in(timedelta(hours=1), "jobs.remind", "ada")
        client.lpop(f"rq:queue:{name}")
    assert RQScheduler(["timed"], client).acquire_locks()
    assert cache.contents() == {"/rq/scheduled/bare": ["jobs.remind", None, "ada"]}


def test_a_server_that_dies_in_a_trial_is_not_laid_on_the_target(tmp_path):
    with (
        pytest.raises(SetupError, match="the server of cache died of signal 9"),
        redis_stand_in(tmp_path) as cache,
    ):
        os.kill(cache.client().info("server")["process_id"], signal.SIGKILL)
        cache.effects()


def test_a_server_in_a_container_works_alike(tmp_path, images):
    with redis_stand_in(tmp_path, image="drillkit-redis") as cache:
        cache.client().xadd("log", {"n": 1})
        with pytest.raises(redis.ResponseError, match="drillkit refuses SHUTDOWN"):
            cache.client().execute_command("SHUTDOWN")
        assert cache.contents() == {"/log": {"items": [{"n": 1}]}}
        cache.new_trial()
        assert cache.contents() == {}


def test_a_server_that_does_not_start_is_named_with_its_output(tmp_path, monkeypatch):
    (program := tmp_path / "redis-server").write_text("#!/bin/sh\necho no memory\nexit 1\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    with (
        pytest.raises(SetupError, match="the server of cache exited with status 1:\nno memory"),
        redis_stand_in(tmp_path),
    ):
        pass


def test_with_no_server_on_the_path_an_image_is_needed(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(write_project(tmp_path / "empty")))
    assert RedisService(kind="redis").images == ["redis:8"]


def test_a_refused_connection_to_its_port_suggests_it():
    assert suggestion_for("redis.test:6379") == ("redis", "redis.test", {"kind": "redis"})
