#!/usr/bin/env python3
"""Compare what `onnxtui simplify` writes with the original, in onnxruntime.

Usage: check_simplify.py BINARY [--operators]

It takes the models of tests/fixtures/shapes/, with free and with fixed axes. With --operators it takes onnx's operator
tests instead, each as it is and with all its inputs as constants, which tries every kernel that folds. Exits 1 if a
result does not load or differs.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
from check_validity import copied, prepared
from make_shape_fixtures import SIZES, TARGET, feed
from model_texts import computed
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

RANDOM = ("Random", "Bernoulli", "Multinomial")


class Case(NamedTuple):
    about: str
    model: onnx.ModelProto
    feeds: list[dict[str, Any]]
    options: list[str]


def fixtures() -> Iterator[Case]:
    for path in sorted(TARGET.glob("*.onnx")):
        model = onnx.load(path)
        if any(value.type.HasField("sparse_tensor_type") for value in model.graph.input):
            continue
        # onnxruntime would seed these by their position in the graph, which simplifying changes.
        for seed, node in enumerate(node for node in model.graph.node if node.op_type.startswith(RANDOM)):
            node.attribute.append(onnx.helper.make_attribute("seed", float(seed)))
        model.graph.ClearField("output")
        # Every other value is left inside, where it may be rewritten.
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in computed(model)[::-2])
        feeds = [{value.name: feed(value.type, sizes) for value in model.graph.input} for sizes in SIZES]
        named = {dim.dim_param for value in model.graph.input for dim in value.type.tensor_type.shape.dim}
        yield Case(path.stem, model, feeds, [])
        yield Case(f"{path.stem}, fixed", model, feeds[:1], [f"--axis={n}={SIZES[0][n]}" for n in named if n])


def operator_tests() -> Iterator[Case]:
    with warnings.catch_warnings(action="ignore"):
        tests = collect_testcases()
    for test in tests:
        _, model, given = prepared(test)
        yield Case(test.name, model, [given], [])
        if given and all(isinstance(data, np.ndarray) for data in given.values()):
            constant = copied(model)
            constant.graph.ClearField("input")
            constant.graph.initializer.extend(numpy_helper.from_array(data, name) for name, data in given.items())
            yield Case(f"{test.name}, constant", constant, [{}], [])


def results(path: Path, feeds: list[dict[str, Any]]) -> list[Any]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    session = onnxruntime.InferenceSession(path, options)
    return [session.run(None, given) for given in feeds]


def agree(old: Any, new: Any) -> bool:
    if isinstance(old, list):
        return len(old) == len(new) and all(map(agree, old, new))
    if not isinstance(old, np.ndarray):
        return bool(old == new)
    if (old.dtype, old.shape) != (new.dtype, new.shape) or old.dtype.kind != "f":
        return old.dtype == new.dtype and np.array_equal(old, new)
    scale = float(np.abs(old[np.isfinite(old)]).max(initial=0))
    return np.allclose(old, new, 0, scale * (1e-4 if old.itemsize > 2 else 1e-2), equal_nan=True)


def verdict(program: str, case: Case, folder: Path) -> str:
    before, after = folder / "before.onnx", folder / "after.onnx"
    onnx.save(case.model, before)
    try:
        expected = results(before, case.feeds)
        if not agree(expected, results(before, case.feeds)):
            return "skipped"
    except Exception:  # noqa: BLE001 - onnxruntime's errors have no common base
        return "skipped"
    command = [program, "simplify", str(before), "-o", str(after), "--force", *case.options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    try:
        fault = done.stderr if done.returncode else "" if agree(expected, results(after, case.feeds)) else "differs"
    except Exception as error:  # noqa: BLE001
        fault = str(error)
    if fault:
        print(f"{case.about}: {fault.strip()[:300]}")
    return "wrong" if fault else "unchanged" if "nothing to simplify" in done.stdout else "simplified"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--operators", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cases = operator_tests() if arguments.operators else fixtures()
        tally = Counter(verdict(arguments.program, case, Path(folder)) for case in cases)
    print(", ".join(f"{count} {what}" for what, count in tally.most_common()))
    return int(tally["wrong"] > 0 or tally["simplified"] == 0)


if __name__ == "__main__":
    sys.exit(main())
