"""How much drillkit takes of a target. docs/reference/limits.md has the table."""

# A workspace as it starts, whether it comes from a folder or from an image
MAX_FILES = 20_000
MAX_FOLDERS = 100_000
MAX_BYTES = 1_000_000_000

# A file of an OpenAPI document
MAX_OPENAPI_BYTES = 20_000_000
MAX_OPENAPI_YAML_BYTES = 2_000_000

# Each life
MAX_GROWN_BYTES = 5_000_000_000
MAX_OUTPUT_BYTES = 16_000_000
MAX_PRINTED_LINES = 1000
MAX_PRINTED_BYTES = 1_000_000
MAX_POINTS = 50_000
MAX_REQUESTS = 20_000
MAX_MESSAGES = 500_000
MAX_RECORDED_BYTES = 128_000_000
MAX_RECORDED_VALUES = 2_000_000

# One request or reply, one mail, one line of the probe's journal
MAX_BODY_BYTES = 256_000_000
MAX_HEADER_BYTES = 1_000_000
MAX_HEADERS = 1000
MAX_MAIL_BYTES = 50_000_000
MAX_MESSAGE_BYTES = 64_000_000

# Each trial. What lies past these is not compared, and is named as such.
MAX_READINGS = 100
MAX_READ_BYTES = 8_000_000
MAX_UNDECLARED = 5000
MAX_UNDECLARED_BYTES = 8_000_000

# The keys of a Redis server that are compared
MAX_KEYS = 20_000

# Content past these is not taken apart to be compared
MAX_COMPARED_BYTES = 16_000_000
MAX_COMPARED_VALUES = 500_000
MAX_UNPACKED_BYTES = 64_000_000
MAX_DEPTH = 100


def megabytes(size: int) -> str:
    return f"{size // 10**6:,} MB"
