#!/usr/bin/env python3
"""Measures how often gpuworth's method calls a race wrongly, on this machine.

The tests' mimic backend runs eigen's code but calls itself a GPU, so the true speed-up is known. Each
comparison is one matmul shape, measured as `gpuworth run` does by default. Run scripts/test.sh first.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import random
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

# Name: the mimic's slowdown, and whether another process is busy half the time.
TRIALS = {"identical": (1.0, False), "identical-busy": (1.0, True), "slowed": (1.3, False)}


def stay_half_busy() -> None:
    while True:
        seconds = random.uniform(0.02, 0.3)  # from one sample's length to several rounds'
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            pass
        time.sleep(seconds)


def count_winners(executable: Path, comparisons: int, slowdown: float) -> Counter[str]:
    workloads = [f"matmul:k={200 + i},n=128" for i in range(comparisons)]
    environment = {**os.environ, "MIMIC_SLOWDOWN": str(slowdown), "MIMIC_RESIDENT_ONLY": "1"}
    with tempfile.TemporaryDirectory() as folder:
        out = f"{folder}/results.json"
        options = ["--batch", "64", "--backend", "eigen,mimic", "--threads", "1"]
        options += ["--no-ceilings", "--out", out]
        subprocess.run(
            [executable, "run", *workloads, *options], env=environment, capture_output=True, check=True
        )
        report = subprocess.run(
            [executable, "report", out, "--format", "json"], capture_output=True, check=True
        )
    findings = [each for each in json.loads(report.stdout)["findings"] if each["mode"] == "resident"]
    return Counter(each["batches"][0]["winner"] for each in findings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[1] / "build" / "test")
    parser.add_argument("--comparisons", type=int, default=200, choices=range(1, 257), metavar="1..256")
    parser.add_argument("--trials", nargs="+", choices=list(TRIALS), default=list(TRIALS))
    arguments = parser.parse_args()
    executable = arguments.build / "mimic" / "bin" / "gpuworth"
    if not executable.exists():
        parser.error(f"{executable} is not built; run scripts/test.sh")
    for name in arguments.trials:
        slowdown, is_disturbed = TRIALS[name]
        neighbour = multiprocessing.Process(target=stay_half_busy, daemon=True)
        if is_disturbed:
            neighbour.start()
        winners = count_winners(executable, arguments.comparisons, slowdown)
        if is_disturbed:
            neighbour.kill()
        wins = f"eigen wins {winners['cpu']}, the mimic wins {winners['gpu']}"
        print(f"{name}: {wins}, too close {winners['too_close']}", flush=True)


if __name__ == "__main__":
    main()
