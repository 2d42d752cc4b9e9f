#!/usr/bin/env python3
"""Write tests/fixtures/operators/: the models of scripts/fixtures/operators/, with rows and onnxruntime's answers.

Each model has a small ensemble, and returns every value that it computes. A comment `# inner: VALUE ...` holds back
those whose first axis is not the rows. One seed of the random models is written too.
"""

from __future__ import annotations

import json
import os
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
from model_texts import FIXTURES, ModelText, computed, model_texts
from predictions import plain
from random_models import cases

TARGET = FIXTURES / "operators"
# Both signs, halves to round, ties within a row, and values that equal the models' constants.
ROWS = np.array(
    [
        [0.5, -1.25, 2.5, 2.5, -0.75, 1.5],
        [-2.5, 3.25, 0.125, -1.5, -3.0, 0.875],
        [1.75, 0.375, -0.5, 3.5, 2.25, -2.75],
        [-0.25, -3.5, 2.0, -1.125, -3.5, 1.0],
    ],
    np.float32,
)


def by_row(result: Any) -> Any:
    """In a sequence of tensors, each item holds all the rows."""
    is_tensor_sequence = isinstance(result, list) and isinstance(result[0], np.ndarray)
    return np.stack(result, axis=1) if is_tensor_sequence else result


def write(source: ModelText) -> None:
    model = source.model()
    names = [name for name in computed(model) if name not in source.setting("inner")]
    model.graph.ClearField("output")
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    results = onnxruntime.InferenceSession(model.SerializeToString(), options).run(names, {"X": ROWS})
    answers = [{name: plain(by_row(result)[row]) for name, result in zip(names, results)} for row in range(len(ROWS))]
    header = ",".join(f"X[{column}]" for column in range(ROWS.shape[1]))
    onnx.save(model, TARGET / f"{source.name}.onnx")
    np.savetxt(TARGET / f"{source.name}.csv", ROWS, fmt="%g", delimiter=",", header=header, comments="")
    (TARGET / f"{source.name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in answers), encoding="utf-8")


def main() -> None:
    TARGET.mkdir(parents=True, exist_ok=True)
    for source in model_texts("operators"):
        write(source)
    for name, case in cases(0).items():
        case.write(TARGET / name)
        lines = "".join(json.dumps(row) + "\n" for row in case.answers())
        (TARGET / f"{name}.jsonl").write_text(lines, encoding="utf-8")


if __name__ == "__main__":
    main()
