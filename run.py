"""Set parsimon up in `.venv`, if that is not done yet, and run something there.

    python run.py test [pytest's options]
    python run.py demo                      or any other command of `parsimon`

It needs Python 3.14 and nothing else, or 3.15 and a C compiler.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def set_up() -> None:
    stamp = VENV / "installed"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing parsimon into {VENV}; this takes a minute or two.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(VENV, symlinks=os.name != "nt")
    for command in (["ensurepip"], ["pip", "install", "--quiet", "--editable", f"{ROOT}[test]"]):
        if subprocess.call([PYTHON, "-m", *command], stdout=subprocess.DEVNULL):
            sys.exit(f"`python -m {command[0]}` failed; its message is above.")
    stamp.write_text(wanted)


def main(arguments: list[str]) -> None:
    if sys.version_info[:2] < (3, 14):  # noqa: UP036
        sys.exit("parsimon needs Python 3.14 or newer.")
    set_up()
    command = [str(PYTHON), "-P", "-m", "parsimon", *arguments]
    if arguments[:1] == ["test"]:
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", "pytest", "-n", "auto", "--maxprocesses=4", *arguments[1:]]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)


if __name__ == "__main__":
    main(sys.argv[1:])
