"""Move each file of an inbox to an archive."""

import sys
import uuid

import boto3

s3 = boto3.client("s3")

for item in s3.list_objects_v2(Bucket="inbox").get("Contents", []):
    source = {"Bucket": "inbox", "Key": item["Key"]}
    folder = uuid.uuid4() if sys.argv[1] == "faulty" else item["ETag"].strip('"')
    s3.copy_object(CopySource=source, Bucket="archive", Key=f"{folder}/{item['Key']}")
    s3.delete_object(**source)
