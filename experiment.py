"""The main job: `python experiment.py DATA SYSTEM [STAGE]` is `stagewise run`."""

import sys

if __name__ == "__main__":
    try:
        from stagewise.cli import main
    except ModuleNotFoundError as error:
        print(
            f"error: Stagewise is not installed in this Python (no module {error.name!r}).\n"
            "From this folder, run:\n"
            "  python3 -m venv .venv && . .venv/bin/activate\n"
            "  pip install -c constraints.txt .",
            file=sys.stderr,
        )
        sys.exit(2)
    main(["run", *sys.argv[1:]])
