#!/usr/bin/env python3
"""Compare onnxtui's inferred types with what onnxruntime really produces for every value of a model's main graph.

Usage: check_shapes.py BINARY MODEL [INPUT=SHAPE[:VALUE] ...], as in input_ids=2x7 or sr=:16000.
Inputs are filled with VALUE, or 1. Each model is checked with those numbers, and again with the sizes that the file
leaves free as symbols. Exits 1 if any claim is wrong.
"""

from __future__ import annotations

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx
import onnxruntime


def observe(model: onnx.ModelProto, feeds: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    returned = {output.name for output in model.graph.output}
    names = [name for node in model.graph.node for name in node.output if name]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name not in returned)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    results = onnxruntime.InferenceSession(model.SerializeToString(), options).run(names, feeds)
    return {name: array for name, array in zip(names, results) if isinstance(array, np.ndarray)}


def verdict(claim: dict[str, Any], truth: np.ndarray, symbols: dict[str, int]) -> str:
    def size(dim: int | str | None) -> int | None:
        try:
            return int(eval(str(dim), {"__builtins__": {}, "min": min, "max": max}, symbols))
        except (NameError, SyntaxError, TypeError):
            return None

    dtype = str(truth.dtype).replace("object", "string")
    sizes = None if claim["shape"] is None else [size(dim) for dim in claim["shape"]]
    if claim["dtype"] not in (None, dtype):
        return "wrong"
    if sizes is None:
        return "unknown rank"
    if len(sizes) != truth.ndim or any(got not in (None, true) for got, true in zip(sizes, truth.shape)):
        return "wrong"
    return "open size" if claim["dtype"] is None or None in sizes else "right"


def feeds_for(model: onnx.ModelProto, settings: Iterable[str]) -> dict[str, np.ndarray]:
    given = dict(setting.rsplit("=", 1) for setting in settings)
    feeds: dict[str, np.ndarray] = {}
    for value in (value for value in model.graph.input if value.name in given):
        shape_text, _, fill = given[value.name].partition(":")
        dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        feeds[value.name] = np.full([int(size) for size in shape_text.split("x") if size], float(fill or 1), dtype)
    return feeds


def main(binary: str, path: str, *settings: str) -> int:
    model = onnx.load(path)
    feeds = feeds_for(model, settings)
    symbols: dict[str, int] = {}
    names: dict[str, str] = {}
    options: dict[str, list[str]] = {"numbers": [], "symbols": []}
    for value in (value for value in model.graph.input if value.name in feeds):
        shape, tensor = list(feeds[value.name].shape), value.type.tensor_type
        free = []
        for axis, (dim, size) in enumerate(zip(tensor.shape.dim, shape)):
            symbol = names.setdefault(dim.dim_param.strip("?") or f"{value.name} {axis}", f"s{len(names)}")
            symbols[symbol] = size
            free.append(str(size) if dim.dim_value > 0 else symbol)
        options["numbers"].append(f"--shape={value.name}={shape}")
        options["symbols"].append(f"--shape={value.name}=[{','.join(free)}]")

    truths, wrong = observe(model, feeds), 0
    for mode, flags in options.items():
        listed = json.loads(subprocess.check_output([binary, "values", path, "--json", *flags]))
        claims = {claim["name"]: claim for claim in listed if claim["graph"] == ""}
        verdicts = {name: verdict(claims[name], truth, symbols) for name, truth in truths.items()}
        print(f"{mode}: {dict(Counter(verdicts.values()))}")
        for kind in ("wrong", "unknown rank", "open size"):
            for name in [name for name, found in verdicts.items() if found == kind][:1]:
                print(f"  first {kind}: {name} is {claims[name]['shape']}, truly {truths[name].shape}")
        wrong += list(verdicts.values()).count("wrong")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
