"""boto3 on routes that answer XML and headers, and through `forward`."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3
import botocore.config
import pytest
from stand_in_fixtures import http_stand_ins

REPORT = b"lamp,3\n" * 100


@pytest.fixture
def aws(tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    session = boto3.Session("dummy", "dummy", region_name="eu-west-1")
    config = botocore.config.Config(proxies={}, retries={"max_attempts": 0})
    with http_stand_ins(tmp_path) as start:

        def aws(service, **keys):
            api = start(**keys)
            return api, session.client(service, endpoint_url=api.url, config=config)

        yield aws


def answer(action, result):
    xml = f"<{action}Response><{action}Result>{result}</{action}Result></{action}Response>"
    return {"path": "/", "when": f"Action={action}", "xml": xml}


def test_sns_reads_xml_in_which_the_requests_text_stays_text(aws):
    result = "<MessageId>${uuid}</MessageId><SequenceNumber>${body.Message}</SequenceNumber>"
    api, sns = aws("sns", routes=[answer("Publish", result)])
    sent = sns.publish(TopicArn="arn:aws:sns:eu-west-1:1:orders", Message="<b> & ü")
    assert (sent["MessageId"], sent["SequenceNumber"]) == (api.effects[0].created, "<b> & ü")


def test_ses_reads_xml_and_a_header(aws):
    route = answer("SendEmail", "<MessageId>${id}</MessageId>") | {"headers": {"X-Queue": "a"}}
    api, ses = aws("ses", routes=[route])
    message = {"Subject": {"Data": "Receipt"}, "Body": {"Text": {"Data": "Thanks."}}}
    to = {"ToAddresses": ["sam@shop.test"]}
    sent = ses.send_email(Source="shop@shop.test", Destination=to, Message=message)
    assert sent["MessageId"] == api.effects[0].created
    assert sent["ResponseMetadata"]["HTTPHeaders"]["x-queue"] == "a"


class Bucket(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        self.send_header("Content-Length", str(len(REPORT)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(REPORT)


def test_s3_downloads_through_forward(aws, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        _, s3 = aws("s3", forward=f"http://127.0.0.1:{server.server_port}")
        assert s3.head_object(Bucket="reports", Key="a.csv")["ContentLength"] == len(REPORT)
        s3.download_file("reports", "a.csv", tmp_path / "a.csv")
        server.shutdown()
    assert (tmp_path / "a.csv").read_bytes() == REPORT
