#!/usr/bin/env python3
"""Measures how `gpuworth report` and `compare` scale from 10,000 invented records to 100,000.

Times are the process's own processor seconds, the best of some rounds. Exits with 1 if a ratio passes 12.
"""

from __future__ import annotations

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

MOST_RATIO = 12
JOBS = ["text", "json", "csv", "markdown", "html", "gbench", "compare"]
# Name: the batches of each workload, or 0 for a single workload that has them all.
SHAPES = {"workloads": 1, "sweeps": 10, "batches": 0}
# backend, device, threads, mode
TARGETS = [
    ("eigen", "cpu", 4, "resident"),
    ("onednn", "cpu", 4, "resident"),
    ("cublas", "gpu0", 0, "resident"),
    ("cublas", "gpu0", 0, "round_trip"),
    ("cuda", "gpu0", 0, "resident"),
]


def invented_record(number: int, batches_each: int) -> dict[str, object]:
    shape, target = divmod(number, len(TARGETS))
    workload, batch = divmod(shape, batches_each) if batches_each else (0, shape)
    batch += 1
    backend, device, threads, mode = TARGETS[target]
    step = (1 + target / 10) * (1e-5 * batch if threads else 3e-5 + 1e-6 * batch)
    return {
        **{"workload": f"matmul:k={workload + 1},n=512", "phase": "forward", "batch": batch, "mode": mode},
        **{"precision": "fp32", "backend": backend, "device": device, "kind": device[:3], "threads": threads},
        **{"status": "ok", "flops": 10**6 * batch, "seconds": [step * each for each in (0.99, 1, 1.01)]},
        **{"needed_bytes": 10**6 + 5000 * batch, "budget_bytes": 2**31, "setup_seconds": 0.1},
    }


def write_results(path: Path, count: int, batches_each: int) -> None:
    ceilings = [
        {"ceiling": name, "backend": backend, "device": device, "threads": threads, "per_second": rate}
        for backend, device, threads, _ in TARGETS
        for name, rate in (("fma", 1e12), ("memory", 5e10), ("launch", 1e5))
    ]
    records = [invented_record(number, batches_each) for number in range(count)]
    path.write_text(json.dumps({"schema": 1, "ceilings": ceilings, "records": records}))


def processor_seconds(gpuworth: str, job: str, path: Path) -> float:
    arguments = ["compare", str(path)] if job == "compare" else ["report", "--format", job]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([gpuworth, *arguments, str(path)], stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuworth", default=str(Path(__file__).resolve().parents[1] / "build/bin/gpuworth"))
    parser.add_argument("--shapes", nargs="+", choices=list(SHAPES), default=list(SHAPES))
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    worst = 0.0
    print("| file | format | 10,000 | 100,000 | ratio |\n|-|-|-|-|-|")
    with tempfile.TemporaryDirectory() as folder:
        paths = {count: Path(folder) / f"{count}.json" for count in (10_000, 100_000)}
        for shape in options.shapes:
            for count, path in paths.items():
                write_results(path, count, SHAPES[shape])
            for job in options.jobs:
                rounds = [
                    [processor_seconds(options.gpuworth, job, path) for path in paths.values()]
                    for _ in range(max(options.rounds, 1))
                ]
                small, large = map(min, zip(*rounds))
                worst = max(worst, large / small)
                print(
                    f"| {shape} | {job} | {small:.2f} s | {large:.2f} s | {large / small:.1f} |", flush=True
                )
    return int(worst > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
