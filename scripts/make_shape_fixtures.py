#!/usr/bin/env python3
"""Write tests/fixtures/shapes/: the models of scripts/fixtures/shapes/, with the types of their values at two sizes.

Inputs are filled with ones. Comments in a model's text steer the check:

    # oracle: reference      onnx's ReferenceEvaluator answers, for operators that onnxruntime cannot run
    # oracle: in-place       onnxruntime writes each value NAME_after over the input NAME, as some caches must be
    # oracle: schema         onnxruntime's own inference answers, for operators that nothing here can run
    # open: VALUE[AXIS] ...  these sizes depend on data, so inference may leave them unknown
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
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi import onnxruntime_pybind11_state as binding

TARGET = FIXTURES / "shapes"
SIZES = [{"b": 2, "s": 7, "h": 33, "w": 20, "p": 4}, {"b": 3, "s": 12, "h": 64, "w": 47, "p": 9}]

# An array, or for a sequence, a map or an optional the name of its type.
Result = np.ndarray | str


def sparse_feed(shape: list[int]) -> onnxruntime.OrtValue:
    device = onnxruntime.OrtDevice.make("cpu", 0)
    corner = np.zeros((1, len(shape)), np.int64)
    tensor = onnxruntime.SparseTensor.sparse_coo_from_numpy(np.array(shape), np.ones(1, np.float32), corner, device)
    return onnxruntime.OrtValue.ort_value_from_sparse_tensor(tensor)


def feed(declared: onnx.TypeProto, sizes: dict[str, int]) -> Any:
    if declared.HasField("map_type"):
        return {"a" if declared.map_type.key_type == onnx.TensorProto.STRING else 1: 1.0}
    if declared.HasField("sparse_tensor_type"):
        return sparse_feed([dim.dim_value for dim in declared.sparse_tensor_type.shape.dim])
    tensor = declared.tensor_type
    shape = [dim.dim_value or sizes[dim.dim_param] for dim in tensor.shape.dim]
    if tensor.elem_type == onnx.TensorProto.STRING:
        return np.full(shape, "one two", object)
    return np.ones(shape, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))


def returning_everything(model: onnx.ModelProto) -> onnx.ModelProto:
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.ClearField("output")
    # Some kernels are chosen by the declared type of an output.
    declared = {output.name: output for output in model.graph.output}
    probe.graph.output.extend(declared.get(name, onnx.ValueInfoProto(name=name)) for name in computed(model))
    return probe


def session_for(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(returning_everything(model).SerializeToString(), options)


def ask_onnxruntime(model: onnx.ModelProto, feeds: dict[str, Any]) -> list[Result]:
    session = session_for(model)
    results = zip(session.get_outputs(), session.run(None, feeds), strict=True)
    return [result if output.type.startswith("tensor") else output.type for output, result in results]


def ask_in_place(model: onnx.ModelProto, feeds: dict[str, Any]) -> list[Result]:
    session = session_for(model)
    ports = session.io_binding()
    buffers = {name: onnxruntime.OrtValue.ortvalue_from_numpy(array) for name, array in feeds.items()}
    for name, buffer in buffers.items():
        ports.bind_ortvalue_input(name, buffer)
    for name in computed(model):
        if name.endswith("_after"):
            ports.bind_ortvalue_output(name, buffers[name.removesuffix("_after")])
        else:
            ports.bind_output(name)
    session.run_with_iobinding(ports)
    return list(ports.copy_outputs_to_cpu())


def ask_reference(model: onnx.ModelProto, feeds: dict[str, Any]) -> list[Result]:
    return [np.asarray(result) for result in ReferenceEvaluator(model).run(computed(model), feeds)]


def ask_schema(model: onnx.ModelProto, feeds: dict[str, Any]) -> list[Result]:
    probe = returning_everything(model)
    for value in probe.graph.input:
        for dim, size in zip(value.type.tensor_type.shape.dim, feeds[value.name].shape, strict=True):
            dim.dim_value = size
    # A session that is loaded but not initialised has inferred its types, and has looked for no kernel.
    session = binding.InferenceSession(onnxruntime.SessionOptions(), probe.SerializeToString(), False, False)
    return [np.empty(output.shape, numpy_type(output.type)) for output in session.outputs_meta]


def numpy_type(notation: str) -> np.dtype[Any]:
    name = notation.removeprefix("tensor(").removesuffix(")")
    return onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.DataType.Value(name.upper()))


ORACLES = {"onnxruntime": ask_onnxruntime, "in-place": ask_in_place, "reference": ask_reference, "schema": ask_schema}


def describe(result: Result) -> object:
    if isinstance(result, str):
        return result
    return ["string" if result.dtype == object else str(result.dtype), result.shape]


def observe(model: onnx.ModelProto, oracle: str, sizes: dict[str, int]) -> dict[str, object]:
    feeds = {value.name: feed(value.type, sizes) for value in model.graph.input}
    named = {dim.dim_param for value in model.graph.input for dim in value.type.tensor_type.shape.dim}
    results = zip(computed(model), ORACLES[oracle](model, feeds), strict=True)
    return {
        "axes": {axis: size for axis, size in sizes.items() if axis in named},
        "values": {name: describe(result) for name, result in results},
    }


def write(source: ModelText) -> None:
    model = source.model()
    # The text syntax reads `float y` as a scalar.
    for output in model.graph.output:
        if output.HasField("type"):
            output.type.tensor_type.ClearField("shape")
    [oracle] = source.setting("oracle") or ["onnxruntime"]
    runs = ",\n".join(json.dumps(observe(model, oracle, sizes)) for sizes in SIZES)
    answers = f'{{"oracle": "{oracle}", "open": {json.dumps(source.setting("open"))}, "runs": [\n{runs}\n]}}\n'
    onnx.save(model, TARGET / f"{source.name}.onnx")
    (TARGET / f"{source.name}.json").write_text(answers, encoding="utf-8")


def main() -> None:
    TARGET.mkdir(parents=True, exist_ok=True)
    for source in model_texts("shapes"):
        write(source)


if __name__ == "__main__":
    main()
