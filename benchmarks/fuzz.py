"""Coverage-guided fuzzing of the formula parser and the loaders, with atheris.

An input may work or raise ParsimonError. Anything else is a finding: the first input of each kind
is kept in --out, and the exit code is 1. An input that passes --timeout or --memory ends its run.
The targets are those of tests/fuzz_targets.py, which the property tests share.
"""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
NAMES = ("parser", "formula", "search", "recipe", "checkpoint", "table")
WATCHED = ["parsimon", "parsimon_core", "parsimon_plugins", "skops", "tomllib"]
COMPILED = "kernels"  # numba reads these modules' bytecode, so it must stay as it is


def fuzz(name: str, given: argparse.Namespace) -> None:
    import atheris

    root = Path(__file__).parents[1] / "plugins"
    modules = {
        path: ".".join(path.relative_to(root).with_suffix("").parts) for path in root.rglob("*.py")
    }
    compiled = [m for path, m in modules.items() if COMPILED in m or "numba" in path.read_text()]
    with atheris.instrument_imports(include=WATCHED, exclude=compiled):
        from fuzz_targets import TARGETS

        target = TARGETS[name]()
        for seed in target.seeds:  # which also imports what loading needs
            target.load(seed)
    Path("corpus").mkdir()
    for i, seed in enumerate(target.seeds):
        Path("corpus", str(i)).write_bytes(seed)
    words = {word for seed in target.seeds for word in re.findall(rb"\w{2,30}", seed)}
    Path("words").write_text("".join(f'"{word.decode()}"\n' for word in sorted(words)))

    def one_input(data: bytes) -> None:
        try:
            target.attempt(data)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = [
                frame for frame in frames if "parsimon" in frame.filename or frame is frames[0]
            ][-1]
            kind = f"{name}-{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}"
            if not (found := given.out / kind).exists():
                found.write_bytes(data)
                found.with_suffix(".txt").write_text(traceback.format_exc(), errors="replace")

    def mutate(data: bytes, most: int, seed: int) -> bytes:
        """Half of the time keep the syntax whole, so that the checks behind it are reached."""
        changed = target.changed(data, seed) if seed % 2 else None
        return (changed or atheris.Mutate(data, most))[:most]

    limit = given.memory * 2**20  # a larger array is a MemoryError even if it is never touched
    resource.setrlimit(resource.RLIMIT_DATA, (2 * limit, 2 * limit))
    flags = {
        "max_total_time": given.seconds,
        "timeout": given.timeout,
        "rss_limit_mb": given.memory,
        "max_len": 100_000,
        "seed": given.seed,
        "dict": "words",
        "artifact_prefix": f"{given.out / name}-",
    }
    arguments = [sys.argv[0], "corpus", *(f"-{flag}={value}" for flag, value in flags.items())]
    atheris.Setup(arguments, one_input, custom_mutator=mutate)
    atheris.Fuzz()


def run(name: str, given: argparse.Namespace) -> bool:
    """In a process and a folder of its own. Whether it found nothing."""
    from common import row

    options = [
        f"--{key}={getattr(given, key)}" for key in ("seconds", "timeout", "memory", "seed", "out")
    ]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, Path(__file__).resolve(), "--inside", name, *options],
            cwd=folder,
            env=os.environ | {"PARSIMON_TRACKING": "0"},
            capture_output=True,
            text=True,
            errors="replace",
        )
    progress = re.findall(r"^#(\d+)\s.*?cov: (\d+)", done.stderr, re.MULTILINE)
    findings = [path.name for path in given.out.glob(f"{name}-*") if path.suffix != ".txt"]
    if not progress or (done.returncode and not findings):
        raise SystemExit(done.stderr[-3000:])
    row(name, f"{int(progress[-1][0]):,}", progress[-1][1], ", ".join(sorted(findings)) or "none")
    return not findings


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--timeout", type=int, default=10, help="seconds for one input")
    parser.add_argument("--memory", type=int, default=2048, help="megabytes")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=lambda text: Path(text).resolve(), help="an empty folder")
    parser.add_argument("--inside", choices=NAMES, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.inside:
        sys.exit(fuzz(given.inside, given))
    given.out = given.out or Path(tempfile.mkdtemp(prefix="findings-"))
    given.out.mkdir(exist_ok=True)
    from common import header  # here, since parsimon must not be imported before it is watched

    header("Target", "Inputs", "Edges covered", "Findings")
    clean = [run(name, given) for name in given.targets]
    sys.exit(0 if all(clean) else f"The findings are in {given.out}.")
