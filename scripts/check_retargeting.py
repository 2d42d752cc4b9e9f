#!/usr/bin/env python3
"""Hold the conversions of `onnxtui save` to onnxruntime, on onnx's own operator tests.

Usage: check_retargeting.py BINARY [--batch] [--every N] [OPERATOR...]

Each test that onnxruntime runs is converted to the opsets on both sides of each version of its operators, and then back.
The result must pass onnx's checker and return the same. With --batch, the batch is freed instead, once with a first
axis of 1 in front of each input and once with the test's own: three samples together must equal their single runs.
A refusal is counted, and is no fault. Exits 1 on a fault.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from check_validity import Case, copied, prepared
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from schemas import RUNTIME, STANDARD

OPSETS = range(11, 1 + max(key.since for key in RUNTIME if not key.domain))
SAMPLES = 3


class Fault(Exception):
    pass


def results(model: onnx.ModelProto, feed: dict[str, Any]) -> list[Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        return list(onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed))
    except Exception as error:  # Its errors have no base class of their own.
        raise Fault(" ".join(str(error).split())[:220]) from error


def require_same(got: Any, wanted: Any) -> None:
    if isinstance(wanted, list):
        for one, other in zip(got, wanted, strict=True):
            require_same(one, other)
    elif isinstance(wanted, np.ndarray):
        if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
            raise Fault(f"{got.dtype}{got.shape} for {wanted.dtype}{wanted.shape}")
        if wanted.dtype.kind == "f":
            # onnxruntime's Attention writes the lowest float where the standard has minus infinity.
            got, wanted = (
                np.where(one == np.finfo(one.dtype).min, -np.inf, one).astype(one.dtype) for one in (got, wanted)
            )
            share = max(1e-4, 4 * float(np.finfo(wanted.dtype).eps))
            scale = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
            is_same = np.allclose(got.astype(float), wanted.astype(float), 0, share * scale, equal_nan=True)
        else:
            is_same = np.array_equal(got, wanted)
        if not is_same:
            raise Fault(f"{got.flatten()[:4]} for {wanted.flatten()[:4]}")


def saved(binary: str, model: onnx.ModelProto, *options: str) -> tuple[onnx.ModelProto | None, str]:
    """The result unless it is refused, and what the program says."""
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "source.onnx"), Path(folder, "result.onnx")
        onnx.save(model, source)
        command = [binary, "save", str(source), *options, "-o", str(result)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode > 1 and "no input starts" not in done.stderr:
            raise Fault(done.stderr)
        return onnx.load(result) if result.exists() else None, done.stderr


def opset_of(model: onnx.ModelProto) -> int:
    return max((entry.version for entry in model.opset_import if not entry.domain), default=OPSETS[0])


def check_opset(binary: str, case: Case, opset: int, wanted: list[Any]) -> str:
    model = case.model
    for version in (opset, opset_of(case.model)):
        result, said = saved(binary, model, "--opset", str(max(version, OPSETS[0])))
        if result is None:
            return f"refused: {said.splitlines()[0].split(': ', 2)[-1]}"
        try:
            onnx.checker.check_model(result, full_check=True)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
            raise Fault(f"at {version}: {str(error)[:220]}") from error
        if "no CPU kernel" in said:
            return "without a kernel"
        require_same(results(result, case.feed), wanted)
        model = result
    return "same"


def with_new_axis(case: Case) -> Case:
    """Each input starts with an axis of 1, which a Squeeze takes away."""
    model = copied(case.model)
    model.graph.initializer.append(numpy_helper.from_array(np.array([0]), "first_axis"))
    for value in model.graph.input:
        old, value.name = value.name, f"{value.name}_batch"
        value.type.tensor_type.shape.dim.insert(0, onnx.TensorShapeProto.Dimension(dim_value=1))
        if opset_of(model) < 13:
            model.graph.node.insert(0, helper.make_node("Squeeze", [value.name], [old], axes=[0]))
        else:
            model.graph.node.insert(0, helper.make_node("Squeeze", [value.name, "first_axis"], [old]))
    return Case(case.about, model, {f"{name}_batch": data[None] for name, data in case.feed.items()})


def check_batch(binary: str, case: Case) -> str:
    result, said = saved(binary, case.model, "--free-batch", "samples")
    if result is None:
        return f"refused: {said.splitlines()[0].split(': ', 2)[-1]}"
    places = {
        value.name: axis
        for value in result.graph.input
        for axis, size in enumerate(value.type.tensor_type.shape.dim)
        if size.dim_param == "samples"
    }
    samples = [
        case.feed | {name: np.roll(case.feed[name], turn) for name in places if case.feed[name].dtype.kind in "fb"}
        for turn in range(SAMPLES)
    ]
    try:
        singles = [results(case.model, sample) for sample in samples]
    except Fault:
        return "not run"
    batch = {name: np.concatenate([sample[name] for sample in samples], axis) for name, axis in places.items()}
    together = results(result, case.feed | batch)
    for slot, output in enumerate(result.graph.output):
        parts = [single[slot] for single in singles]
        sizes = output.type.tensor_type.shape.dim
        axis = next((axis for axis, size in enumerate(sizes) if "samples" in size.dim_param), None)
        if not isinstance(parts[0], np.ndarray) or "one scale" in said:
            continue
        if axis is None:
            require_same([together[slot]] * SAMPLES, parts)
        else:
            require_same(together[slot], np.stack(parts) if len(sizes) > parts[0].ndim else np.concatenate(parts, axis))
    return "same"


def cases(operators: list[str]) -> Iterator[tuple[Case, list[Any]]]:
    with warnings.catch_warnings(action="ignore"):
        tests = collect_testcases()
    for test in tests:
        assert test.model
        names = {node.op_type for node in test.model.graph.node}
        is_random = any("Random" in name or name == "Bernoulli" for name in names) or "training" in test.name
        if is_random or (operators and not names & set(operators)):
            continue
        case = prepared(test)
        for output, typed in zip(case.model.graph.output, test.model.graph.output, strict=True):
            output.CopyFrom(typed)
        try:
            onnx.checker.check_model(case.model, full_check=True)
            yield case._replace(about=test.name), results(case.model, case.feed)
        except (Fault, onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
            continue


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("operators", nargs="*")
    parser.add_argument("--batch", action="store_true")
    parser.add_argument("--every", type=int, default=1, help="take only each Nth test")
    arguments = parser.parse_intermixed_args()
    onnxruntime.set_default_logger_severity(4)
    outcomes = Counter[str]()
    for case, wanted in list(cases(arguments.operators))[:: arguments.every]:
        names = {node.op_type for node in case.model.graph.node}
        versions = {key.since - back for key in STANDARD if key.name in names for back in (0, 1)}
        opsets = sorted(({OPSETS[0], OPSETS[-1]} | (versions if len(names) == 1 else set())) & set(OPSETS))
        if not arguments.batch:
            trials = [(opset, case) for opset in opsets if opset != opset_of(case.model)]
        elif all(isinstance(data, np.ndarray) for data in case.feed.values()):
            trials = [(0, case), (1, with_new_axis(case))]
        else:
            trials = []
        for number, trial in trials:
            try:
                if arguments.batch:
                    outcomes[check_batch(arguments.binary, trial)] += 1
                else:
                    outcomes[check_opset(arguments.binary, trial, number, wanted)] += 1
            except Fault as fault:
                outcomes["faults"] += 1
                print(f"{case.about} ({number}): {fault}", flush=True)
    for outcome, count in outcomes.most_common():
        print(count, outcome)
    return int(outcomes["faults"] > 0)


if __name__ == "__main__":
    sys.exit(main())
