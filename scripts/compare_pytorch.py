#!/usr/bin/env python3
"""Times gpuworth and PyTorch on the same shapes, in turns, and prints gpuworth's speed as a ratio.

Each side is given its best round, since other load only ever adds time. Above 1.0x gpuworth is faster.
Exit status: 0 done, 1 gpuworth failed on a case, 2 bad usage, 3 PyTorch or the device is missing.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

try:
    import torch
    from torch import nn
except ImportError as missing:
    print(f"PyTorch is not installed for {sys.executable}: {missing}", file=sys.stderr)
    sys.exit(3)

SAMPLES, SAMPLE_SECONDS = 3, 0.02
MLP = "mlp:784-512-256-10"
SMALL_CONV = "conv:c=32,h=14,w=14,k=64,r=5,s=5,pad=2,stride=1"
LARGE_CONV = "conv:c=64,h=56,w=56,k=64,r=3,s=3,pad=1,stride=1"
SQUARE = "matmul:k=batch,n=batch"

Step = Callable[[], object]


@dataclass
class Case:
    workload: str
    phase: str
    batch: int
    device: str
    threads: int
    # The best round's seconds per step, for each backend and for each way of running PyTorch.
    gpuworth: dict[str, float] = field(default_factory=dict)
    pytorch: dict[str, float] = field(default_factory=dict)
    rounds: int = 0
    problems: list[str] = field(default_factory=list)


def cases_of(device: str, threads: int) -> list[Case]:
    shapes = [
        (SQUARE, "forward", [256, 512, 1024, 2048] + ([4096] if device == "gpu" else [])),
        ("matmul:k=784,n=512", "forward", [1, 10, 100, 1000]),
        (SMALL_CONV, "forward", [1, 100]),
        (SMALL_CONV, "train", [1, 100]),
        (LARGE_CONV, "forward", [1, 32]),
        (LARGE_CONV, "train", [1, 32]),
        (MLP, "train", [1, 10, 100, 1000]),
        ("cnn", "train", [10, 100]),
    ]
    return [Case(name, phase, batch, device, threads) for name, phase, batches in shapes for batch in batches]


def matmul_step(case: Case, device: str) -> Step:
    k, n = (case.batch, case.batch) if case.workload == SQUARE else (784, 512)
    x, w = torch.randn(case.batch, k, device=device), torch.randn(k, n, device=device)
    y = torch.empty(case.batch, n, device=device)
    return lambda: torch.mm(x, w, out=y)


def conv_step(case: Case, device: str, layout: Any) -> Step:
    size = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", case.workload)}
    trains = case.phase == "train"

    def tensor(*keys: int) -> Any:
        return torch.randn(*keys, device=device).contiguous(memory_format=layout).requires_grad_(trains)

    x = tensor(case.batch, size["c"], size["h"], size["w"])
    w = tensor(size["k"], size["c"], size["r"], size["s"])

    def forward() -> Any:
        return nn.functional.conv2d(x, w, stride=size["stride"], padding=size["pad"])

    dy = torch.randn_like(forward())
    return (lambda: torch.autograd.grad(forward(), (x, w), dy)) if trains else forward


def network_step(case: Case, device: str, layout: Any) -> Step:
    if case.workload == MLP:
        layers = [nn.Linear(784, 512), nn.ReLU(True), nn.Linear(512, 256), nn.ReLU(True), nn.Linear(256, 10)]
        x = torch.randn(case.batch, 784, device=device)
    else:
        layers = [nn.Conv2d(1, 32, 5, padding=2), nn.ReLU(True), nn.MaxPool2d(2)]
        layers += [nn.Conv2d(32, 64, 5, padding=2), nn.ReLU(True), nn.MaxPool2d(2), nn.Flatten()]
        layers += [nn.Linear(64 * 7 * 7, 1024), nn.ReLU(True), nn.Linear(1024, 10)]
        x = torch.randn(case.batch, 1, 28, 28, device=device).to(memory_format=layout)
    network = nn.Sequential(*layers).to(device).to(memory_format=layout)
    labels = torch.randint(10, (case.batch,), device=device)
    optimiser = torch.optim.SGD(network.parameters(), lr=1e-5)

    def step() -> None:
        optimiser.zero_grad(set_to_none=True)
        nn.functional.cross_entropy(network(x), labels).backward()
        optimiser.step()

    return step


def as_cuda_graph(step: Step) -> Step:
    side_stream = torch.cuda.Stream()
    side_stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side_stream):  # capturing needs its allocations and tuning done beforehand
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(side_stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return lambda: (graph.replay(), step)  # the graph uses the step's tensors, so it keeps them alive


def pytorch_steps(case: Case) -> list[tuple[str, Step]]:
    """Every way of running the case. Ways of one name differ in layout, and the better one counts."""
    device = "cuda" if case.device == "gpu" else "cpu"
    if case.workload.startswith("matmul"):
        steps = [matmul_step(case, device)]
    else:
        make = conv_step if case.workload.startswith("conv") else network_step
        layouts = [torch.contiguous_format] + ([] if case.workload == MLP else [torch.channels_last])
        steps = [make(case, device, layout) for layout in layouts]
    ways = [("eager", step) for step in steps]
    return ways + ([("graph", as_cuda_graph(step)) for step in steps] if device == "cuda" else [])


def time_step(step: Step, on_gpu: bool) -> float:
    def sample(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            step()
        if on_gpu:
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / count

    sample(1)
    count = 1
    while (seconds := sample(count)) * count < SAMPLE_SECONDS:
        count = math.ceil(1.2 * SAMPLE_SECONDS / seconds)
    return statistics.median([seconds] + [sample(count) for _ in range(SAMPLES - 1)])


def keep_best(best: dict[str, float], name: str, seconds: float) -> None:
    best[name] = min(best.get(name, math.inf), seconds)


def pytorch_round(case: Case) -> None:
    torch.set_num_threads(max(case.threads, 1))
    for name, step in pytorch_steps(case):
        keep_best(case.pytorch, name, time_step(step, case.device == "gpu"))
    if case.device == "gpu":
        torch.cuda.empty_cache()


def gpuworth_round(executable: str, cases: list[Case], folder: Path) -> None:
    """The cases differ in batch alone. They share one run, since starting a GPU takes seconds."""
    first, out = cases[0], folder / "round.json"
    out.unlink(missing_ok=True)
    command = [executable, "run", first.workload, "--phase", first.phase, "--out", str(out), "--no-ceilings"]
    command += ["--batch", ",".join(str(case.batch) for case in cases)]
    command += ["--samples", str(SAMPLES), "--min-time", str(SAMPLE_SECONDS)]
    on_cpu = ["--device", "cpu", "--threads", str(first.threads)]
    command += on_cpu if first.device == "cpu" else ["--device", "gpu0", "--backend", "cublas"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    records = json.loads(out.read_text())["records"] if out.exists() else []
    for case in cases:
        own = [each for each in records if each["batch"] == case.batch and each["mode"] == "resident"]
        if not own:
            case.problems.append(done.stderr.strip()[-300:])
        for record in own:
            if record["status"] == "ok":
                keep_best(case.gpuworth, record["backend"], statistics.median(record["seconds"]))
            else:
                case.problems.append(f"{record['backend']}: {record['status']}: {record['reason']}")


def measure(executable: str, cases: list[Case], rounds: int, budget_seconds: float) -> None:
    groups: dict[object, list[Case]] = {}
    for case in cases:
        alone = case.batch if case.device == "cpu" else None  # a CPU's speed drifts, so keep the turns short
        groups.setdefault((case.workload, case.phase, case.device, case.threads, alone), []).append(case)
    deadline = time.monotonic() + budget_seconds
    with tempfile.TemporaryDirectory() as folder:
        for number in range(rounds):
            print(f"round {number + 1} of at most {rounds}", file=sys.stderr, flush=True)
            for group in groups.values():
                if time.monotonic() > deadline:
                    return
                gpuworth_round(executable, group, Path(folder))
                for case in group:
                    pytorch_round(case)
                    case.rounds += 1


def print_table(cases: list[Case]) -> None:
    short = {
        SMALL_CONV: "conv 32x14x14, 64 5x5",
        LARGE_CONV: "conv 64x56x56, 64 3x3",
        SQUARE: "matmul, square",
    }
    row = "{:<22}{:<8}{:>5}{:>7}{:>7}{:>11}{:>11} {:<7}{:>7}{:>7}{:>7}"
    titles = ["workload", "phase", "batch", "on", "rounds", "PyTorch ms", "ours ms", "by"]
    print(row.format(*titles, "eager", "graph", "eigen"))
    for case in cases:
        where = "gpu" if case.device == "gpu" else f"cpu/{case.threads}"
        figures = ["-"] * 6
        if case.gpuworth and case.pytorch:
            ours, backend = min((seconds, name) for name, seconds in case.gpuworth.items())
            figures = [f"{min(case.pytorch.values()) * 1e3:.4g}", f"{ours * 1e3:.4g}", backend]
            pairs = [(case.pytorch.get("eager"), ours), (case.pytorch.get("graph"), ours)]
            pairs.append((case.gpuworth.get("onednn"), case.gpuworth.get("eigen", 0)))
            figures += [f"{theirs / own:.2f}x" if theirs and own else "-" for theirs, own in pairs]
        print(
            row.format(
                short.get(case.workload, case.workload), case.phase, case.batch, where, case.rounds, *figures
            )
        )
    print("eager, graph: our speed over PyTorch's in that mode. eigen: its speed over onednn's.")
    for case in cases:
        for problem in sorted(set(case.problems)):
            print(f"{case.workload}, {case.phase}, batch {case.batch}: {problem}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parents[1] / "build" / "bin" / "gpuworth"
    parser.add_argument(
        "--gpuworth", default=str(built), metavar="PATH", help="default: this checkout's build"
    )
    parser.add_argument("--device", choices=["cpu", "gpu", "all"], default="all")
    parser.add_argument("--threads", type=int, nargs="+", metavar="N", help="default: 1 and all usable cores")
    parser.add_argument(
        "--only", default="", metavar="REGEX", help="cases whose 'WORKLOAD PHASE BATCH' matches"
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=math.inf, help="start no case after this long")
    parser.add_argument("--out", type=Path, metavar="FILE", help="also write the figures as JSON")
    arguments = parser.parse_args()
    if not os.access(arguments.gpuworth, os.X_OK):
        parser.error(f"{arguments.gpuworth} is not an executable; build it, or give --gpuworth")
    if arguments.rounds < 1 or not arguments.seconds > 0 or min(arguments.threads or [1]) < 1:
        parser.error("--rounds, --seconds and --threads must be positive")
    try:
        arguments.only = re.compile(arguments.only)
    except re.error as error:
        parser.error(f"--only: {error}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    listed = subprocess.run([arguments.gpuworth, "list", "--json"], capture_output=True, check=True)
    machine = json.loads(listed.stdout)
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.set_flush_denormal(True)

    cases = []
    if arguments.device != "cpu":
        ours = any(backend["name"] == "cublas" and backend["available"] for backend in machine["backends"])
        if ours and torch.cuda.is_available():
            cases += cases_of("gpu", 0)
        else:
            print(f"{'PyTorch' if ours else 'The cublas backend'} sees no GPU.", file=sys.stderr)
            if arguments.device == "gpu":
                return 3
    if arguments.device != "gpu":
        for threads in arguments.threads or sorted({1, machine["usable_cores"]}):
            cases += cases_of("cpu", threads)
    cases = [case for case in cases if arguments.only.search(f"{case.workload} {case.phase} {case.batch}")]

    measure(arguments.gpuworth, cases, arguments.rounds, arguments.seconds)
    devices = [device["name"] for device in machine["devices"]]
    blas = "MKL" if torch.backends.mkl.is_available() else "no MKL"
    print(f"PyTorch {torch.__version__} ({blas}) on {'; '.join(devices)}")
    print_table(cases)
    if arguments.out:
        saved = {"pytorch": torch.__version__, "devices": devices, "cases": [asdict(case) for case in cases]}
        arguments.out.write_text(json.dumps(saved, indent=1) + "\n")
    return 1 if any(case.problems for case in cases) else 0


if __name__ == "__main__":
    sys.exit(main())
