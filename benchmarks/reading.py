"""Reading a CSV file of 20 columns beside pandas: CPU time, and the rise in peak memory.

Each read is in a new process, and is timed after the imports and a small first read.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from common import header, row

#: What pandas must be told to give the same table.
FILES = {
    "floats": {},
    "whole numbers": {},
    "mixed": {"parse_dates": ["c1"]},
    "decimal commas": {"sep": ";", "decimal": ","},
}


def write(path: Path, kind: str, rows: int) -> None:
    rng = np.random.default_rng(0)
    columns = [rng.normal(100, 30, rows) for _ in range(20)]
    if kind == "whole numbers":
        columns = [column.astype(int) for column in columns]
    elif kind != "floats":
        columns = [pa.array(column.round(2), mask=rng.random(rows) < 0.01) for column in columns]
    if kind == "decimal commas":
        columns = [pc.replace_substring(column.cast(pa.string()), ".", ",") for column in columns]
    if kind == "mixed":
        columns[0] = np.char.add("S", np.arange(rows).astype(str))
        columns[1] = np.datetime64("2020-01-01", "s") + 60 * np.arange(rows)
        columns[2:4] = [rng.choice(["north", "south", "east"], rows), rng.random(rows) < 0.5]
    options = csv.WriteOptions(delimiter=FILES[kind].get("sep", ","), quoting_style="none")
    csv.write_csv(pa.table(columns, [f"c{j}" for j in range(20)]), path, options)


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(reader: str, kind: str, small: str, path: str) -> None:
    from pandas import read_csv

    from parsimon.tables import read_table

    read = read_table if reader == "parsimon" else lambda file: read_csv(file, **FILES[kind])
    read(small)
    memory, began = peak_megabytes(), time.process_time()
    table = read(path)
    seconds = time.process_time() - began
    print(json.dumps([seconds, peak_megabytes() - memory, float(table["c19"].sum())]))


def measured(*arguments: object, repeats: int) -> np.ndarray:
    command = [sys.executable, __file__, "--measure", *map(str, arguments)]
    return np.median([json.loads(subprocess.check_output(command)) for _ in range(repeats)], axis=0)


def compare(folder: str, kind: str, rows: int, repeats: int) -> None:
    small, tenth, whole = (Path(folder, f"{n}.csv") for n in (100, rows // 10, rows))
    for path in (small, tenth, whole):
        write(path, kind, int(path.stem))
    ours, theirs, less = (
        measured(reader, kind, small, path, repeats=repeats)
        for reader, path in [("parsimon", whole), ("pandas", whole), ("parsimon", tenth)]
    )
    if not np.isclose(ours[2], theirs[2], rtol=1e-12):
        raise SystemExit(f"The readers disagree on the {kind}.")
    row(
        f"{kind}, {whole.stat().st_size / 2**20:.0f} MB",
        *(f"{seconds:.2f} s, {memory:.0f} MB" for seconds, memory, _ in (ours, theirs)),
        f"{ours[0] / theirs[0]:.2f}",
        f"{ours[0] / less[0]:.1f}, {ours[1] / less[1]:.1f}",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--files", nargs="+", choices=FILES, default=FILES)
    parser.add_argument("--measure", nargs=4, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.measure:
        sys.exit(measure(*given.measure))
    header("File", "parsimon", "pandas", "Time / pandas'", "Time, memory / a tenth of the rows'")
    for kind in given.files:
        with tempfile.TemporaryDirectory() as folder:
            compare(folder, kind, given.rows, given.repeats)
