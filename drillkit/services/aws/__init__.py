"""What the stand-ins for Amazon S3 and SQS share."""
