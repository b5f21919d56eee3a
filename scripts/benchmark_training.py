#!/usr/bin/env python3
"""Sets `gpuworth train` beside what bounds it: its epoch beside `run`'s steps, and its loading beside gzip.

The two sides take turns, and each ratio is the median over the rounds. Run it on an idle machine.
"""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


def memory_of(pid: int) -> int:
    """The summed peaks in KiB of a process and its children. The data that they share counts in each."""
    try:
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    return (int(peak[1]) if peak else 0) + sum(memory_of(int(child)) for child in children)


def gpuworth(executable: Path, *arguments: str) -> tuple[Any, str, int]:
    """The results, the messages, and the peak memory in KiB."""
    with tempfile.TemporaryDirectory() as folder:
        out, log = Path(folder) / "results.json", Path(folder) / "messages"
        peak = 0
        with log.open("w") as messages:
            process = subprocess.Popen(
                [executable, *arguments, "--out", out], stdout=messages, stderr=messages
            )
            while process.poll() is None:
                peak = max(peak, memory_of(process.pid))
                time.sleep(0.1)
        if process.returncode != 0:
            raise SystemExit(log.read_text())
        return json.loads(out.read_text()), log.read_text(), peak


def gzip_seconds(folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(["gzip", "-dc", *folder.glob("*.gz")], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def measure(options: argparse.Namespace, backend: str, batch: str) -> str:
    case = [options.network, "--backend", backend, "--batch", batch]
    case += ["--threads", options.threads, "--device", options.device]
    epochs, loads, peaks = [], [], []
    for _ in range(options.rounds):
        swept, _, _ = gpuworth(
            options.executable, "run", *case, "--phase", "train", "--min-time", "0.3", "--no-ceilings"
        )
        trained, messages, peak = gpuworth(
            options.executable, "train", *case, "--epochs", "1", "--data", str(options.data)
        )
        step = statistics.median(swept["records"][0]["seconds"])
        training = trained["trainings"][0]
        epochs.append((training["epochs"][0]["seconds"], step * training["train_examples"] / int(batch)))
        loads.append((float(re.findall(r"classes, in ([\d.]+) s", messages)[0]), gzip_seconds(options.data)))
        peaks.append(peak)
    cells = [
        f"{statistics.median(a for a, _ in pairs):.2f} s | {statistics.median(a / b for a, b in pairs):.2f}x"
        for pairs in (epochs, loads)
    ]
    return f"| {backend} | {batch} | {' | '.join(cells)} | {max(peaks) / 1024:.0f} MiB |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--executable", type=Path, default=Path(__file__).parents[1] / "build" / "bin" / "gpuworth"
    )
    parser.add_argument("--data", type=Path, default=FASHION_MNIST, help="a folder of gzipped IDX files")
    parser.add_argument("--network", default="mlp:784-512-256-10")
    parser.add_argument("--backend", default="eigen,onednn")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--batch", default="10,100,1000")
    parser.add_argument("--threads", default="1")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print("| Backend | Batch | Epoch | against `run` | Loading | against `gzip -dc` | Peak memory |")
    print("|-" * 7 + "|")
    for backend in options.backend.split(","):
        for batch in options.batch.split(","):
            print(measure(options, backend, batch), flush=True)


if __name__ == "__main__":
    main()
