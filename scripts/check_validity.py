#!/usr/bin/env python3
"""Compare `onnxtui check` with onnxruntime, on onnx's operator tests and on broken copies of them.

Usage: check_validity.py BINARY [OPERATOR...]

A few tests of each operator get each attribute and each list of constants set to odd values, their inputs to other
types and shapes, and their opset to each older one. With the target, the status must be 1 exactly when onnxruntime
refuses the model. A failure that depends on the inputs' values is beyond `check`, so not every miss that is printed
is a fault. Exits 1 on a false alarm.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from oracle import Oracle
from schemas import RUNTIME

TESTS_FOR_EACH = 3
NUMBERS = [-9, -1, 0, 2, 9]
OTHER_TYPES = ["float16", "float64", "int8", "uint8", "int16", "int32", "int64", "uint32", "bool"]


class Case(NamedTuple):
    about: str
    model: onnx.ModelProto
    feed: dict[str, Any]


def copied(model: onnx.ModelProto) -> onnx.ModelProto:
    return onnx.ModelProto.FromString(model.SerializeToString())


def prepared(test: Any) -> Case:
    """Outputs lose their types. Lists of integers become constants, as axes and sizes are in real models."""
    model = copied(test.model)
    model.ir_version = min(model.ir_version, onnx.IR_VERSION)
    for entry in model.opset_import:
        entry.version = min(entry.version, max((key.since for key in RUNTIME if key.domain == entry.domain), default=1))
    for output in model.graph.output:
        output.ClearField("type")
    feed = {}
    for at, (value, data) in enumerate(zip(list(model.graph.input), test.data_sets[0][0], strict=False)):
        data = np.asarray(data) if isinstance(data, np.generic) else data
        is_list = isinstance(data, np.ndarray) and data.ndim < 2 and (data.dtype == np.int64 or value.name == "scales")
        is_narrow = isinstance(data, np.ndarray) and data.dtype.kind == "V"
        if isinstance(data, TensorProto) or is_narrow or (at and is_list):
            model.graph.initializer.append(data if isinstance(data, TensorProto) else numpy_helper.from_array(data))
            model.graph.initializer[-1].name = value.name
            model.graph.input.remove(value)
        else:
            feed[value.name] = data
    return Case("as it is", model, feed)


def odd_values(kind: str, old: Any) -> list[Any]:
    if kind == "INT":
        return NUMBERS
    if kind == "STRING":
        return ["odd", *([old.swapcase()] if old else [])]
    if kind == "INTS":
        old = old or [1, 1]
        return [old[:-1], [*old, 1], *([number, *old[1:]] for number in (-9, -1, 0, 9)), [old[0]] * len(old)]
    if kind == "STRINGS":
        return [old[:-1], [b"odd", *old[1:]]] if old else [["odd"], ["Tanh"] * 2, ["Tanh"] * 3]
    return [old[:-1], [*old, 1.0]] if kind == "FLOATS" and old else []


def with_odd_attributes(base: Case) -> Iterator[Case]:
    node = base.model.graph.node[0]
    opset = next(entry.version for entry in base.model.opset_import if entry.domain == node.domain)
    versions = [key for key in RUNTIME if key[:2] == (node.domain, node.op_type) and key.since <= opset]
    given = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    for name, attribute in (RUNTIME[max(versions)].attributes if versions else {}).items():
        kind = attribute.type.name
        for value in odd_values(kind, given.get(name)) + [None] * (name in given):
            model = copied(base.model)
            attributes = model.graph.node[0].attribute
            kept = [each for each in attributes if each.name != name]
            if value is not None:
                kept.append(helper.make_attribute(name, value, attr_type=AttributeProto.AttributeType.Value(kind)))
            del attributes[:]
            attributes.extend(kept)
            yield Case(f"{name}={value}", model, base.feed)


def with_other_types(base: Case) -> Iterator[Case]:
    arrays = {
        name: data for name, data in base.feed.items() if isinstance(data, np.ndarray) and data.dtype.kind in "fiub"
    }
    for old in {data.dtype for data in arrays.values()}:
        for new in map(np.dtype, OTHER_TYPES):
            model = copied(base.model)
            changed = {
                name: np.maximum(data, 1).astype(new) if new.kind != "f" else data.astype(new)
                for name, data in arrays.items()
                if data.dtype == old
            }
            for value in model.graph.input:
                if value.name in changed:
                    value.type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(new)
            yield Case(f"{old} as {new}", model, base.feed | {name: np.asarray(data) for name, data in changed.items()})


def with_odd_lists(base: Case) -> Iterator[Case]:
    for at, stored in enumerate(base.model.graph.initializer):
        old = numpy_helper.to_array(stored)
        if old.ndim == 1 and old.size:
            for new in (
                old[:-1],
                np.append(old, old[-1:]),
                np.append(old[1:], old[:1] * 0 - 9),
                np.append(old[1:], old[:1] * 0),
            ):
                model = copied(base.model)
                model.graph.initializer[at].CopyFrom(numpy_helper.from_array(new.astype(old.dtype), stored.name))
                yield Case(f"{stored.name}={new}", model, base.feed)


def odd_shapes(data: np.ndarray) -> Iterator[np.ndarray]:
    """Elements are only repeated, so that indices stay in their range."""
    yield data[np.newaxis]
    if data.ndim:
        yield data[0, ...]
    for axis in {0, data.ndim - 1} if data.ndim else []:
        yield np.concatenate([data, data.take([0], axis)], axis)
        if data.shape[axis] > 1:
            yield data.take([0], axis)


def with_odd_shapes(base: Case) -> Iterator[Case]:
    for at, value in enumerate(base.model.graph.input):
        old = base.feed.get(value.name)
        if not isinstance(old, np.ndarray) or not old.size:
            continue
        for new in odd_shapes(old):
            model = copied(base.model)
            dtype = value.type.tensor_type.elem_type
            model.graph.input[at].CopyFrom(helper.make_tensor_value_info(value.name, dtype, new.shape))
            yield Case(f"{value.name} of {old.shape} as {new.shape}", model, base.feed | {value.name: new})


def with_older_opsets(base: Case) -> Iterator[Case]:
    node = base.model.graph.node[0]
    for since in sorted({key.since for key in RUNTIME if key[:2] == (node.domain, node.op_type)} | {7, 18}):
        model = copied(base.model)
        for entry in model.opset_import:
            if entry.domain == node.domain:
                entry.version = since
        yield Case(f"opset {since}", model, base.feed)


def errors(binary: str, path: Path, *options: str) -> list[str]:
    done = subprocess.run(
        [binary, "check", path, "--json", "--allow", "non-finite-weight", *options], capture_output=True, check=False
    )
    return [f"{each['code']}: {each['message']}" for each in json.loads(done.stdout) if each["severity"] == "error"]


def main(binary: str, *operators: str) -> int:
    warnings.simplefilter("ignore")
    tests = defaultdict(list)
    for test in collect_testcases():
        nodes = list(test.model.graph.node) if test.model else []
        if len(nodes) == 1 and "expanded" not in test.name and (not operators or nodes[0].op_type in operators):
            tests[nodes[0].op_type].append(test)
    oracle, tally = Oracle(onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL), Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        for name, group in sorted(tests.items()):
            for at, test in enumerate(group):
                cases = [base := prepared(test)]
                if at % -(-len(group) // TESTS_FOR_EACH) == 0:
                    cases += with_older_opsets(base)
                    if not oracle.refusal(base.model.SerializeToString(), base.feed):
                        for broken in (with_odd_attributes, with_other_types, with_odd_lists, with_odd_shapes):
                            cases += broken(base)
                for case in cases:
                    onnx.save(case.model, path)
                    refused = oracle.refusal(case.model.SerializeToString(), case.feed)
                    found = errors(binary, path, "--target", "onnxruntime-cpu")
                    verdict = "agreed" if bool(refused) == bool(found) else "missed" if refused else "false alarm"
                    tally[verdict] += 1
                    if verdict != "agreed":
                        print(verdict, name, test.name, case.about[:60], (refused or found[0])[-200:], sep=" | ")
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.most_common()))
    return int(tally["false alarm"] > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
