"""Writes pytorch_values.json: small steps computed by PyTorch in fp64, to check our reference against.

Run it with a Python that has PyTorch: python3 tests/data/make_pytorch_values.py
Tensors are named and laid out as in our programs. "before" is what a step starts from.
"""

import json
from pathlib import Path

import torch
from torch.nn import functional

torch.manual_seed(1)
STEP_SIZE = -0.125


def random(*shape):
    return (torch.randint(-999, 1000, shape).double() / 1000).requires_grad_()


def layer(workload, batch, x, w, forward):
    y = forward(x, w)
    dy = random(*y.shape)
    dx, dw = torch.autograd.grad(y, (x, w), dy)
    return workload, batch, {"x": x, "w": w, "dy": dy}, {"y": y, "dx": dx, "dw": dw}


def network(workload, x, labels, shapes, forward):
    """`shapes` gives each layer with weights, by its number, the shape of its weights and its outputs."""
    parameters = {}
    for number, (shape, outputs) in shapes.items():
        parameters[f"layer {number} weights"] = random(*shape)
        parameters[f"layer {number} bias"] = random(outputs)
    losses = functional.cross_entropy(forward(x, *parameters.values()), labels, reduction="none")
    losses.sum().backward()
    before = {"x": x, "labels": labels, "step size": torch.tensor([STEP_SIZE]), **parameters}
    after = {name: value + STEP_SIZE * value.grad for name, value in parameters.items()}
    return workload, len(labels), before, {"losses": losses, **after}


def mlp(x, w1, b1, w2, b2):
    return (x @ w1 + b1).relu() @ w2 + b2


def cnn(x, w1, b1, w3, b3, w4, b4):
    x = functional.max_pool2d(functional.conv2d(x, w1, b1, padding=1).relu(), 3, stride=2)
    return functional.conv2d(x, w3, b3, padding=1, stride=2).relu().flatten(1) @ w4 + b4


def convolution(pad, stride):
    return lambda x, w: functional.conv2d(x, w, padding=pad, stride=stride)


CASES = [
    layer("matmul:k=3,n=4", 2, random(2, 3), random(3, 4), lambda x, w: x @ w),
    layer("matmul:k=3,n=4,ta=1", 2, random(3, 2), random(3, 4), lambda x, w: x.T @ w),
    layer("matmul:k=3,n=4,tb=1", 2, random(2, 3), random(4, 3), lambda x, w: x @ w.T),
    layer(
        "conv:c=2,h=5,w=4,k=3,r=2,s=3,pad=1,stride=2",
        2,
        random(2, 2, 5, 4),
        random(3, 2, 2, 3),
        convolution(1, 2),
    ),
    layer(
        "conv:c=1,h=2,w=3,k=2,r=2,s=1,pad=3,stride=1",
        1,
        random(1, 1, 2, 3),
        random(2, 1, 2, 1),
        convolution(3, 1),
    ),
    network("mlp:4-5-3", random(3, 4), torch.tensor([2, 0, 1]), {1: ((4, 5), 5), 2: ((5, 3), 3)}, mlp),
    network(
        "net:2x7x5-conv3k3p1-pool3s2-conv4k2p1s2-dense3",
        random(2, 2, 7, 5),
        torch.tensor([1, 2]),
        {1: ((3, 2, 3, 3), 3), 3: ((4, 3, 2, 2), 4), 4: ((16, 3), 3)},
        cnn,
    ),
]


def flat(tensors):
    return {
        name: [float(f"{value:.15g}") for value in each.flatten().tolist()] for name, each in tensors.items()
    }


lines = [
    json.dumps({"workload": workload, "batch": batch, "before": flat(before), "after": flat(after)})
    for workload, batch, before, after in CASES
]
text = f'{{"pytorch": "{torch.__version__}", "cases": [\n' + ",\n".join(lines) + "\n]}\n"
Path(__file__).with_name("pytorch_values.json").write_text(text)
