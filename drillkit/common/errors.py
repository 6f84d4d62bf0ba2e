import contextlib
from collections.abc import Iterator


class SetupError(Exception):
    """The drill cannot run as asked. The message is for the user, and the exit status is 2."""


class EngineElsewhere(SetupError):
    """It shares no files or no network with this process. It takes the reason."""

    def __str__(self) -> str:
        return f"{self.args[0]}, so it is used only by a drill with --runtime docker and no --watch"


class MissingImage(SetupError):
    pass


@contextlib.contextmanager
def as_setup_errors() -> Iterator[None]:
    """What the machine refuses, such as a file or a port, is no fault of drillkit's."""
    try:
        yield
    except OSError as error:
        raise SetupError(str(error)) from error


def missing_image(name: str) -> MissingImage:
    is_ours = name.startswith("drillkit-") and ":" not in name
    how = "run `make images` in drillkit's repository" if is_ours else f"run: docker pull {name}"
    return MissingImage(f"the image {name} is not on this machine; build it, or {how}")


def too_new(what: object, version: object) -> str:
    return f"{what} has format {version}, which needs a newer drillkit"
