"""Writes labelled images in each form that `train` reads. An example is (label, bytes of pixels)."""

import random
import struct
import zlib
from pathlib import Path

Example = tuple[int, bytes]


def examples(count: int, pixels: int = 16, classes: int = 3, seed: int = 0) -> list[Example]:
    """Noise, brighter in the pixels that belong to the class, so that there is something to learn."""
    noise = random.Random(seed)
    labels = [i % classes for i in range(count)]
    noise.shuffle(labels)
    return [
        (y, bytes(noise.randrange(128) + 128 * (i % classes == y) for i in range(pixels))) for y in labels
    ]


def idx(values: bytes, *sizes: int) -> bytes:
    return struct.pack(f">I{len(sizes)}I", 0x800 + len(sizes), *sizes) + values


def idx_pair(data: list[Example], *shape: int) -> tuple[bytes, bytes]:
    """The images and the labels."""
    return idx(b"".join(x for _, x in data), len(data), *shape), idx(bytes(y for y, _ in data), len(data))


def csv(data: list[Example], header: bool = False) -> bytes:
    titles = ["label", *(f"pixel{i}" for i in range(len(data[0][1])))]
    rows = [titles] * header + [[str(value) for value in (y, *x)] for y, x in data]
    return "".join(",".join(row) + "\n" for row in rows).encode()


def png(
    samples: bytes, width: int, height: int, colour_type: int = 0, depth: int = 8, **chunks: bytes
) -> bytes:
    def chunk(name: str, body: bytes) -> bytes:
        return (
            struct.pack(">I", len(body))
            + name.encode()
            + body
            + struct.pack(">I", zlib.crc32(name.encode() + body))
        )

    row = len(samples) // height
    parts = {
        "IHDR": struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0),
        **chunks,
        "IDAT": zlib.compress(b"".join(b"\0" + samples[y * row : (y + 1) * row] for y in range(height))),
        "IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(name, body) for name, body in parts.items())


def write(folder: Path, files: dict[str, bytes]) -> Path:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder
