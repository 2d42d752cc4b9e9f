#!/usr/bin/env python3
"""Compare `onnxtui run`, which steps through a model, with onnxruntime running it whole.

Usage: check_running.py BINARY MODEL...

The inputs are those that the program makes up. Each tensor of the main graph must have the same shape, bounds, mean
and counts. Exits 1 if one does not, or if a model does not run.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from check_shapes import observe

RANDOM = {"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}


def run(binary: str, *arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([binary, "run", *map(str, arguments)], capture_output=True, encoding="utf-8", check=False)


def made_up_inputs(binary: str, path: str, model: onnx.ModelProto) -> dict[str, np.ndarray]:
    stored = {weight.name for weight in model.graph.initializer}
    names = [value.name for value in model.graph.input if value.name not in stored]
    with tempfile.TemporaryDirectory() as folder:
        arrays = Path(folder, "inputs.npz")
        run(binary, path, *(f"--value={name}" for name in names), "--npz", arrays)
        return dict(np.load(arrays)) if names and arrays.exists() else {}


def random_values(graph: onnx.GraphProto) -> set[str]:
    names: set[str] = set()
    for node in graph.node:
        if node.op_type in RANDOM or names.intersection(node.input):
            names.update(node.output)
    return names


def disagreement(claim: dict[str, Any], truth: np.ndarray) -> str | None:
    # Python unwraps an optional, and the program does not look into one.
    if claim["dtype"] is None:
        return None
    if claim["shape"] != list(truth.shape):
        return f"the shape is {claim['shape']}, not {truth.shape}"
    # A whole run skips the rounding to float16, and numpy has no other narrow floats.
    if truth.dtype.kind not in "fiub" or truth.dtype == np.float16 or claim["dtype"] != str(truth.dtype):
        return None
    numbers = truth.astype(np.float64)
    finite = numbers[np.isfinite(numbers)]
    expected = {"nans": np.isnan(numbers).sum(), "infinities": np.isinf(numbers).sum()}
    if finite.size:
        expected |= {"min": finite.min(), "max": finite.max(), "mean": finite.mean()}
    slack = 1e-3 * np.abs(finite).max(initial=0)
    for key, true in expected.items():
        if not abs(claim[key] - true) <= (0 if key in ("nans", "infinities") else slack):
            return f"{key} is {claim[key]}, not {true}"
    return None


def check(binary: str, path: str) -> list[str]:
    model = onnx.load(path)
    ours = run(binary, path, "--json")
    if ours.returncode not in (0, 1):
        return [ours.stderr.strip()]
    truth = observe(model, made_up_inputs(binary, path, model))
    claims = {value["name"]: value for value in json.loads(ours.stdout)["values"] if not value["graph"]}
    is_random = random_values(model.graph)
    verdicts = {name: disagreement(claims[name], array) for name, array in truth.items() if name not in is_random}
    print(f"{path}: {len(verdicts)} values")
    return [f"{name}: {verdict}" for name, verdict in verdicts.items() if verdict]


def main(binary: str, *paths: str) -> int:
    onnxruntime.set_default_logger_severity(4)
    faults = [f"{path}: {fault}" for path in paths for fault in check(binary, path)[:5]]
    print(*faults, f"{len(faults)} disagreements", sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
