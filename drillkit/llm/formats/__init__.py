"""What the model APIs share in reading and writing their requests, replies and streams."""
