"""The `drillkit` command, and `python -m drillkit`."""

import sys
import traceback


def main() -> None:
    try:
        from drillkit import cli
    except Exception:  # A broken installation must not exit with 1, which means damage.
        try:
            traceback.print_exc()
        finally:
            sys.exit(2)
    cli.main()


if __name__ == "__main__":
    main()
