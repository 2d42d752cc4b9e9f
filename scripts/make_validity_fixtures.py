#!/usr/bin/env python3
"""Write onnxruntime's verdict into the first column of tests/fixtures/validity.txt."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import onnx
import onnxruntime

CASES = Path(__file__).resolve().parent.parent / "tests" / "fixtures" / "validity.txt"


def verdict(text: str) -> str:
    model = onnx.parser.parse_model(text)
    feed = {}
    for value in model.graph.input:
        tensor = value.type.tensor_type
        feed[value.name] = np.ones(
            [size.dim_value or 2 for size in tensor.shape.dim], onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        )
    try:
        onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)
    except Exception:  # noqa: BLE001 Its errors have no base class of their own.
        return "refuses"
    return "runs"


def judged(line: str) -> str:
    if line.startswith("#"):
        return line
    _, expected, imports, graph = line.split(" | ")
    return " | ".join([verdict(f"<ir_version: 10, opset_import: [{imports}]> g {graph}"), expected, imports, graph])


if __name__ == "__main__":
    onnxruntime.set_default_logger_severity(4)
    CASES.write_text(
        "".join(f"{judged(line)}\n" for line in CASES.read_text(encoding="utf-8").splitlines()), encoding="utf-8"
    )
