"""A million replicates, at n = 100 with 13 degrees: python -m benchmarks.million

It needs about 4 GB of disk in the temporary folder. The exit status is 1 if a replicate takes
longer than in a run a tenth of the size, or if any process passes 1 GiB.
"""

import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.workflow_commands import Usage, measure, sine_study, verdict

DEGREES = 13


def run(replicates: int) -> Usage:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        study = sine_study(folder / "study.yaml", replicates)
        usage = measure(folder, "simlib", "run", study, "--out", "out", watch_memory=True)
        rows = pq.read_metadata(folder / "out/sine/replicates.parquet").num_rows
        assert rows == DEGREES * replicates, rows
        disk = sum(path.stat().st_size for path in folder.rglob("*"))
    print(
        f"  {replicates:>9,} replicates: {usage.seconds:.0f} s ({usage.cpu_seconds:.0f} s of CPU), "
        f"{usage.peak_bytes / 2**20:.0f} MiB at most in a process, {disk / 1e6:,.0f} MB of disk",
        flush=True,
    )
    return usage


def main() -> int:
    run(1_000)  # compiles, if need be
    tenth, whole = run(100_000), run(1_000_000)
    verdicts = [
        verdict("Ten times the replicates, in time", whole.seconds / tenth.seconds, most=10),
        verdict("The largest process, in GiB", whole.peak_bytes / 2**30, most=1),
    ]
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
