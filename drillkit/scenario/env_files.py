"""The .env files that a project keeps its variables in."""

from pathlib import Path

from drillkit.records.errors import SetupError


def read_env_file(file: Path) -> dict[str, str]:
    if not file.is_file():
        return {}
    from dotenv import dotenv_values

    try:
        # Interpolation would bring in the caller's own variables.
        values = dotenv_values(file, encoding="utf-8-sig", interpolate=False)
    except UnicodeDecodeError:
        raise SetupError(f"{file}: this is not UTF-8 text; save it as UTF-8") from None
    return {name: value or "" for name, value in values.items()}
