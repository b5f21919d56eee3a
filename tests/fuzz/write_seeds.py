"""Writes the valid inputs that a fuzz target starts from: write_seeds.py layer_list|data FOLDER"""

import gzip
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from data_files import csv, examples, idx_pair, png, write


def data_seeds() -> list[bytes]:
    train, test = examples(4, pixels=4), examples(2, pixels=4, seed=1)
    pairs = [*idx_pair(train, 2, 2), *idx_pair(test, 2, 2)]
    table = csv(train, header=True)
    sets = [
        pairs,
        [gzip.compress(file) for file in pairs],
        [table, b"", csv(test)],
        [gzip.compress(table)],
        [table.replace(b",", b'.0";"').replace(b"\n", b"\r\n")],
        [table.replace(b",", b"\t").decode().encode("utf-16")],
        [
            png(bytes(4), 2, 2),
            png(bytes(range(24)), 2, 2, 2, 16),
            png(bytes(4), 2, 2, 3, PLTE=b"abc", tRNS=b"x"),
        ],
    ]
    return [b"@@@@".join(files) for files in sets]


LAYER_LISTS = [
    b"cnn",
    b"mlp:784-512-10",
    b"net:3x9x8-conv4k3p1s2-pool3s1-dense7-dense2",
    b"net:1x6x6-pool2-conv2k1-dense3@2",
    b"net:16777216-dense16777216",
    b"conv:c=3,h=8,w=8,k=4,r=3,s=3,pad=1,stride=2",
    b"matmul:k=batch,n=5,ta=1,tb=1",
]

seeds = data_seeds() if sys.argv[1] == "data" else LAYER_LISTS
write(Path(sys.argv[2]), {f"seed-{number}": seed for number, seed in enumerate(seeds)})
