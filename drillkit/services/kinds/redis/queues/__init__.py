"""One file for each kind of queue that lives in Redis, as it shows at the wire."""
