"""The text of a file that a person wrote."""

from pathlib import Path

from drillkit.common.errors import SetupError
from drillkit.scenario.reading.files_read import about_to_read

MAX_BYTES = 1_000_000


def read_text(file: Path, noun: str, most_bytes: int = MAX_BYTES) -> str:
    """With no byte-order mark, and with every line ending in \\n."""
    about_to_read([file])
    try:
        with file.open("rb") as stream:
            content = stream.read(most_bytes + 1)
    except OSError as error:
        raise SetupError(f"{file}: cannot read the {noun}: {error.strerror}") from None
    if len(content) > most_bytes:
        raise SetupError(f"{file}: a {noun} may hold at most {most_bytes:,} bytes")
    try:
        return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n").decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{file}:{line}: this is not UTF-8 text; save it as UTF-8") from None
