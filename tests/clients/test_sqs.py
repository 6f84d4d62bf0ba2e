"""The SQS stand-in, with boto3."""

import pytest
from aws import client_of, effects_of
from botocore.exceptions import ClientError
from drilling import eventually
from gateway_fixtures import serving

from drillkit.services.kinds.sqs.keys import DEAD, HIDDEN, SqsService


class Queue:
    def __init__(self, served, name):
        self.served, self.sqs = served, client_of(served, "sqs")
        self.at = {"QueueUrl": self.sqs.get_queue_url(QueueName=name)["QueueUrl"]}

    def send(self, body, **more):
        return self.sqs.send_message(**self.at, MessageBody=body, **more)["MessageId"]

    def take(self, **more):
        return self.sqs.receive_message(**self.at, **more).get("Messages", [])

    def delete(self, message):
        self.sqs.delete_message(**self.at, ReceiptHandle=message["ReceiptHandle"])

    def crash(self):
        self.served.kill()
        self.served.new_life()
        self.sqs = client_of(self.served, "sqs")

    def outlast_a_lease(self):
        world = self.served.world
        return self.served.result_of(world.outlast_next_lease(world.site.ledger))

    @property
    def left(self):
        return [(x.path, x.content, x.metadata.get("state")) for x in effects_of(self.served)]

    @property
    def is_idle(self):
        return self.served.world.site.ledger.polls.finds_no_job(self.served.witness)


@pytest.fixture
def start(tmp_path):
    with serving(tmp_path) as serve:

        def start(name="jobs", others=(), **keys):
            queues = [{"name": name, **keys}, *others]
            return Queue(serve(services={"aws": {"kind": "sqs", "queues": queues}}), name)

        yield start


def test_a_job_that_is_done_is_no_effect_and_a_message_that_is_left_is_one(start):
    queue = start()
    queue.send("1")
    queue.delete(*queue.take())
    tenant = {"DataType": "String", "StringValue": "north"}
    queue.send('{"n": 2}', MessageAttributes={"tenant": tenant, "traceparent": tenant})
    (effect,) = effects_of(queue.served)
    assert (effect.content, effect.metadata) == ({"n": 2}, {"headers": {"tenant": "north"}})
    assert [x.removesuffix(":/jobs") for x in queue.served.witness.points[:5]] == [
        "received:node:aws:SendMessage",
        "applied:node:aws:SendMessage",
        "applied:-:aws:TAKE",
        "received:-:aws:ACK",
        "applied:-:aws:ACK",
    ]
    queue.served.new_trial()
    assert queue.take() == []


def test_a_long_poll_is_cut_short_and_two_make_a_worker_idle(start):
    queue = start()
    queue.sqs = client_of(queue.served, "sqs", read_timeout=15)
    assert (queue.take(WaitTimeSeconds=20), queue.is_idle) == ([], False)
    assert (queue.take(WaitTimeSeconds=20), queue.is_idle) == ([], True)
    assert queue.served.witness.points == []


def test_a_lease_passes_only_once_its_holder_is_dead(start):
    queue = start(visibility_timeout="1h", messages=[{"n": 1}])
    (first,) = queue.take()
    assert not queue.outlast_a_lease()
    queue.crash()
    assert (queue.take(), queue.left) == ([], [("/jobs", {"n": 1}, HIDDEN)])
    assert queue.outlast_a_lease()
    assert [each["MessageId"] for each in queue.take()] == [first["MessageId"]]


def test_a_job_that_is_left_to_its_timeout_comes_again_and_ends_as_a_dead_letter(start):
    keys = {"visibility_timeout": "1h", "dead_letters": "dead", "max_receives": 1}
    queue = start(others=["dead"], messages=[1], **keys)
    assert queue.take()

    @eventually
    def given_up():
        assert (queue.take(), queue.is_idle) == ([], True)

    given_up()
    assert queue.outlast_a_lease()
    assert (queue.take(), queue.left) == ([], [("/dead", 1, DEAD)])


def test_a_delay_passes_only_where_somebody_polls(start):
    queue = start()
    queue.send("1", DelaySeconds=900)
    assert not queue.outlast_a_lease()
    assert queue.take() == []
    assert queue.outlast_a_lease()
    assert len(queue.take()) == 1


def test_fifo_remembers_an_id_for_five_minutes_and_holds_a_group_back(start):
    queue = start("jobs.fifo", visibility_timeout="10m")

    def send(name):
        return queue.send(name, MessageGroupId="g", MessageDeduplicationId=name)

    first = send("a")
    queue.delete(*queue.take())
    assert (send("a"), queue.take()) == (first, [])
    send("b"), send("c")
    assert [x["Body"] for x in queue.take()] == ["b"]
    queue.crash()
    assert queue.take() == []
    queue.outlast_a_lease()
    assert send("a") != first
    assert [x["Body"] for x in queue.take(MaxNumberOfMessages=10)] == ["b", "c", "a"]


@pytest.mark.parametrize(("name", "failed"), [("jobs", ["1", "3"]), ("jobs.fifo", ["2", "3"])])
def test_partial_batches_name_the_entries_that_failed(start, name, failed):
    queue = start(name)
    entries = [{"Id": x, "MessageBody": x} for x in "0123"]
    if name.endswith(".fifo"):
        entries = [x | {"MessageGroupId": "g", "MessageDeduplicationId": x["Id"]} for x in entries]
    queue.served.cut_the_next_batch()
    told = queue.sqs.send_message_batch(**queue.at, Entries=entries)
    assert [(x["Id"], x["SenderFault"]) for x in told["Failed"]] == [(x, False) for x in failed]
    taken = queue.take(MaxNumberOfMessages=10)
    assert [x["Body"] for x in taken] == [x for x in "0123" if x not in failed]
    queue.served.cut_the_next_batch()
    receipts = [{"Id": x["Body"], "ReceiptHandle": x["ReceiptHandle"]} for x in taken]
    (stays,) = queue.sqs.delete_message_batch(**queue.at, Entries=receipts)["Failed"]
    assert queue.left == [(f"/{name}", int(stays["Id"]), HIDDEN)]


def test_a_job_is_delivered_again_with_its_id(start):
    queue, offered = start(messages=[1], dead_letters="dead", max_receives=1, others=["dead"]), []
    queue.served.witness.at_each_point = lambda passing: offered.append(passing.deliver_again)
    queue.delete(first := queue.take()[0])
    queue.served.result_of(offered[0]())
    (again,) = queue.take()
    assert (again["MessageId"], again["Body"]) == (first["MessageId"], "1")
    queue.delete(again)
    assert queue.left == []


def test_the_older_protocol_of_forms(start):
    queue = start()
    entries = {
        f"SendMessageBatchRequestEntry.{n}.{x}": n for n in (1, 2) for x in ("Id", "MessageBody")
    }
    queue.served.cut_the_next_batch()
    url = queue.served.world.offers["aws.url"] + "/123456789012/jobs"
    reply = queue.served.http.post(url, data={"Action": "SendMessageBatch", **entries})
    assert "<Code>InternalError</Code>" in reply.text
    assert "<Body>1</Body>" in queue.served.http.post(url, data={"Action": "ReceiveMessage"}).text


def test_only_listed_queues_exist_unless_none_is(start, tmp_path):
    with pytest.raises(ClientError, match=r"QueueDoesNotExist|NonExistentQueue"):
        start().sqs.get_queue_url(QueueName="other")
    with serving(tmp_path) as serve:
        queue = Queue(serve(services={"aws": {"kind": "sqs"}}), "any")
        queue.send("1")
        assert queue.left == [("/any", 1, None)]


@pytest.mark.parametrize(
    ("queues", "message"),
    [
        (["a", "a"], "a is listed twice"),
        ([{"name": "a", "dead_letters": "ded"}, "dead"], "dead"),
        ([{"name": "a", "dead_letters": "b.fifo"}, "b.fifo"], "are FIFO, or neither"),
    ],
)
def test_queues_that_do_not_fit_together(queues, message):
    ((key, said),) = SqsService(kind="sqs", queues=queues).mistakes({})
    assert key == "queues"
    assert message in said
