"""The S3 stand-in, with boto3."""

import gzip
import io
import re
import sys

import httpx
import pytest
from aws import client_of, effects_of
from botocore.exceptions import ClientError
from gateway_fixtures import serving

from drillkit import api
from drillkit.common.errors import SetupError
from drillkit.onboarding.doctor import examine
from drillkit.scenario.hosts import suggestion_for
from drillkit.scenario.load import project_for_mapping
from drillkit.services.kinds.s3.keys import S3Service
from drillkit.services.kinds.s3.seeds import read_seeds

AT = {"Bucket": "reports", "Key": "a.json"}


@pytest.fixture
def start(tmp_path):
    with serving(tmp_path) as serve:

        def start(buckets=("reports",), seeds=None, others=(), **keys):
            own = {"kind": "s3", "buckets": buckets, **keys}
            served = serve(backends={"aws": seeds}, services={"aws": own, **dict(others)})
            return served, client_of(served, "s3")

        yield start


def contents(served):
    return [(each.path, each.content) for each in effects_of(served)]


def error_of(call, **request):
    with pytest.raises(ClientError) as raised:
        call(**request)
    return raised.value.response["Error"]["Code"]


def test_what_is_left_is_compared_and_each_write_is_a_point(start):
    served, s3 = start()
    s3.put_object(Bucket="reports", Key="draft", Body=b'{"n": 1}', Metadata={"by_whom": "me"})
    s3.copy_object(**AT, CopySource="reports/draft")
    s3.delete_object(Bucket="reports", Key="draft")
    s3.put_object_tagging(**AT, Tagging={"TagSet": [{"Key": "state", "Value": "final"}]})
    assert s3.head_object(**AT)["ContentLength"] == 8
    (effect,) = effects_of(served)
    assert (effect.path, effect.content, effect.task) == ("/reports/a.json", {"n": 1}, "node")
    assert effect.metadata["headers"]["x-amz-meta-by_whom"] == "me"
    assert effect.metadata["tags"] == {"state": "final"}
    assert [x.split(":", 3)[3] for x in served.witness.points if x.startswith("applied")] == [
        "PutObject:/reports/draft",
        "CopyObject:/reports/a.json",
        "DeleteObject:/reports/draft",
        "PutObjectTagging:/reports/a.json",
    ]


def test_trials_that_take_turns_see_only_their_own(start):
    (served, s3), (other, others_s3) = start(), start()
    for each in (s3, others_s3):
        each.create_bucket(Bucket="made", CreateBucketConfiguration={"LocationConstraint": "EU"})
    s3.put_object(**AT, Body=b"1")
    assert error_of(others_s3.get_object, **AT) == "NoSuchKey"
    assert contents(other) == [("/made", {"bucket": {}})]
    served.new_trial()
    assert error_of(s3.get_object, **AT) == "NoSuchKey"
    assert error_of(s3.list_objects_v2, Bucket="made") == "NoSuchBucket"


def test_with_no_buckets_listed_any_is_there_unless_it_is_looked_for(start):
    served, s3 = start(buckets=())
    assert error_of(s3.head_bucket, Bucket="other") == "404"
    s3.put_object(**AT, Body=b"1")
    assert contents(served) == [("/reports/a.json", 1)]


def test_an_upload_counts_once_it_is_complete_and_one_that_is_left_is_named(start):
    served, s3 = start()
    for key in ("left", "whole"):
        at = {"Bucket": "reports", "Key": key}
        at["UploadId"] = s3.create_multipart_upload(**at)["UploadId"]
        tag = s3.upload_part(**at, PartNumber=1, Body=b"[1]")["ETag"]
    s3.complete_multipart_upload(**at, MultipartUpload={"Parts": [{"PartNumber": 1, "ETag": tag}]})
    assert contents(served) == [("/reports/whole", [1])]
    (note,) = served.world.site.ledger.uncompared
    assert note.startswith("aws/reports/left: a multipart upload that was never completed")
    assert "applied:node:aws:UploadPart:/reports/whole" in served.witness.points


def test_a_condition_that_fails_changes_nothing(start):
    served, s3 = start()
    tag = s3.put_object(**AT, Body=b"1", IfNoneMatch="*")["ETag"]
    assert error_of(s3.put_object, **AT, Body=b"2", IfNoneMatch="*") == "PreconditionFailed"
    s3.put_object(**AT, Body=b"3", IfMatch=tag)
    assert error_of(s3.put_object, **AT, Body=b"4", IfMatch=tag) == "PreconditionFailed"
    assert contents(served) == [("/reports/a.json", 3)]


def test_each_version_is_an_effect(start):
    served, s3 = start([{"name": "reports", "versioned": True}])
    wrong = [s3.put_object(**AT, Body=each)["VersionId"] for each in (b"1", b"2", b"3")][1]
    s3.delete_object(**AT, VersionId=wrong)
    s3.delete_object(**AT)
    assert [content for _, content in contents(served)] == [1, 3, {"deleted": True}]


def test_a_first_object_counts_only_once_it_has_changed(start, tmp_path):
    for name in ("kept", "gone", "sub/changed"):
        (file := tmp_path / "in" / name).parent.mkdir(exist_ok=True)
        file.write_text("1")
    buckets = [{"name": "reports", "from": "in"}]
    seeds = read_seeds("aws", S3Service(kind="s3", buckets=buckets), tmp_path)
    served, s3 = start(buckets, seeds, ignore="*/scratch/*")
    assert s3.get_object(Bucket="reports", Key="kept")["Body"].read() == b"1"
    s3.delete_object(Bucket="reports", Key="gone")
    for key in ("sub/changed", "scratch/x"):
        s3.put_object(Bucket="reports", Key=key, Body=b"2")
    assert contents(served) == [("/reports/gone", {"deleted": True}), ("/reports/sub/changed", 2)]
    assert served.world.site.ledger.uncompared == ["aws/reports/scratch/x (ignored)"]
    seen = {f"reports/{key}" for key in ("kept", "gone", "sub/changed", "scratch/x")}
    assert served.world.site.ledger.names["aws"] == seen
    with pytest.raises(SetupError, match="is to start from in, which is no folder"):
        read_seeds("aws", S3Service(kind="s3", buckets=buckets), tmp_path / "in")


@pytest.mark.parametrize(
    ("url", "style"),
    [
        ("https://s3.eu-west-1.amazonaws.com", "virtual"),
        ("https://s3.amazonaws.com", "path"),
        ("http://objects.test:9000", "virtual"),
        ("http://objects.test:9000", "path"),
    ],
)
def test_hard_coded_hosts_and_odd_keys(start, tmp_path, url, style):
    """Over TLS, boto3 sends a stream as aws-chunked."""
    served, _ = start(hosts=["objects.test:9000", "*.objects.test:9000"])
    s3 = client_of(served, "s3", url, tmp_path / "ca.pem", s3={"addressing_style": style})
    at, packed = {"Bucket": "reports", "Key": "a b/é+%2F//?.gz"}, gzip.compress(b"[1]")
    s3.put_object(**at, Body=io.BytesIO(packed), ContentEncoding="gzip")
    assert s3.get_object(**at)["Body"].read() == packed
    assert [x["Key"] for x in s3.list_objects_v2(Bucket="reports")["Contents"]] == [at["Key"]]
    assert contents(served) == [(f"/reports/{at['Key']}", [1])]


def test_presigned_urls_and_forms(start):
    served, s3 = start()
    as_curl_does = {"Content-Type": "application/x-www-form-urlencoded"}
    url = s3.generate_presigned_url("put_object", AT)
    assert served.http.put(url, content=b'{"n": 1}', headers=as_curl_does).status_code == 200
    assert served.http.get(s3.generate_presigned_url("get_object", AT)).json() == {"n": 1}
    form = s3.generate_presigned_post("reports", "up/${filename}")
    served.http.post(form["url"], data=form["fields"], files={"file": ("b.json", b"2")})
    assert contents(served) == [("/reports/a.json", {"n": 1}), ("/reports/up/b.json", 2)]
    assert {each.task for each in effects_of(served)} == {"node"}


def test_a_partial_delete_names_the_keys_that_stay(start):
    served, s3 = start()
    keys = ["a", "b&<", "c"]
    for key in keys:
        s3.put_object(Bucket="reports", Key=key, Body=b"1")
    served.cut_the_next_batch()
    told = s3.delete_objects(Bucket="reports", Delete={"Objects": [{"Key": x} for x in keys]})
    assert [each["Key"] for each in told["Deleted"]] == ["a", "c"]
    assert [(x["Key"], x["Code"]) for x in told["Errors"]] == [("b&<", "InternalError")]
    assert contents(served) == [("/reports/b&<", 1)]


def test_the_clients_of_other_services_get_to_their_own_stand_ins(start):
    served, _ = start(others={"queue": {"kind": "sqs", "queues": "jobs"}})
    assert client_of(served, "sqs").list_queues()["QueueUrls"][0].endswith("/jobs")
    question = [{"role": "user", "content": [{"text": "Hello"}]}]
    said = client_of(served, "bedrock-runtime").converse(modelId="any", messages=question)
    assert said["output"]["message"]["role"] == "assistant"
    with pytest.raises(Exception, match=r"drillkit refused|403"):
        client_of(served, "dynamodb").list_tables()
    assert served.witness.refused == ["dynamodb.us-east-1.amazonaws.com:443"]


def test_the_variables_leave_a_region_of_the_scenarios_alone(start):
    served, _ = start(region="eu-west-1")
    env = served.world.variables(())
    assert env["AWS_ENDPOINT_URL"] == env["AWS_ENDPOINT_URL_S3"] == served.world.offers["aws.url"]
    assert env["AWS_REGION"] == "eu-west-1"
    assert "AWS_REGION" not in served.world.variables({"AWS_DEFAULT_REGION"})


def test_what_moto_cannot_answer_ends_the_drill(start):
    served, _ = start()
    with pytest.raises(httpx.TransportError):
        served.http.post(served.world.offers["aws.url"] + "/reports/a.json")
    failure, served.world.site.failure = served.world.site.failure, None
    assert "moto, which stands behind aws, cannot answer POST /reports/a.json" in str(failure)


def test_a_refused_host_of_aws_suggests_its_service():
    hosts = ("reports.s3.eu-west-1.amazonaws.com", "sqs.us-east-1.amazonaws.com")
    assert [suggestion_for(f"{x}:443").keys["kind"] for x in hosts] == ["s3", "sqs"]


def test_without_moto_a_drill_and_the_doctor_name_the_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "moto", None)
    keys = {"target": {"command": "python job.py"}, "services": {"store": {"kind": "s3"}}}
    words = "store needs the extra drillkit[aws]. Add it with"
    with pytest.raises(SetupError, match=re.escape(words)):
        api.run(keys, folder=tmp_path, runtime="process", out=tmp_path / "out")
    items = examine(project_for_mapping(keys, tmp_path))
    assert [words in each.words for each in items if each.state == "missing"] == [True]
