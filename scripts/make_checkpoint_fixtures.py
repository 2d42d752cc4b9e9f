#!/usr/bin/env python3
"""Write tests/fixtures/checkpoints: models that onnxruntime's tools have rewritten, with their checkpoints.

onnxruntime folds the BatchNormalizations and quantises the weights. It also gives the real values of each packed
weight, as the result of the operator that reads it.
"""

from __future__ import annotations

import json
import struct
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnxruntime.quantization import QuantFormat
from onnxruntime.quantization import matmul_nbits_quantizer as nbits

FOLDER = Path(__file__).resolve().parent.parent / "tests/fixtures/checkpoints"
RNG = np.random.default_rng(0)
Tensors = dict[str, NDArray[Any]]


def normal(*shape: int) -> NDArray[np.float32]:
    return RNG.normal(size=shape).astype(np.float32)


def model_of(nodes: list[onnx.NodeProto], weights: Tensors, inputs: dict[str, int]) -> onnx.ModelProto:
    read = {name for node in nodes for name in node.input}
    graph = helper.make_graph(
        nodes,
        "g",
        [helper.make_tensor_value_info(name, kind, None) for name, kind in inputs.items()],
        [helper.make_empty_tensor_value_info(node.output[0]) for node in nodes if node.output[0] not in read],
        [numpy_helper.from_array(np.ascontiguousarray(array), name) for name, array in weights.items()],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def write(name: str, model: onnx.ModelProto, checkpoint: Tensors) -> None:
    """Exporters leave no names, so the model's weights lose theirs."""
    numbers = {weight.name: f"val_{number}" for number, weight in enumerate(model.graph.initializer)}
    for weight in model.graph.initializer:
        weight.name = numbers[weight.name]
    for node in model.graph.node:
        node.input[:] = [numbers.get(old, old) for old in node.input]
    del model.graph.value_info[:]
    onnx.save(model, FOLDER / f"{name}.onnx")
    header, data = {}, b""
    for key, array in checkpoint.items():
        header[key] = {"dtype": "F32", "shape": array.shape, "data_offsets": [len(data), len(data) + array.nbytes]}
        data += array.tobytes()
    text = json.dumps(header).encode()
    (FOLDER / f"{name}.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)


def folded() -> None:
    """A convolution with a bias, a depthwise one with another epsilon, and two untrained BatchNormalizations."""
    checkpoint: Tensors = {}
    nodes = []
    layers = [((4, 2, 3, 3), 1, 1e-5), ((4, 1, 3, 3), 4, 1e-3), ((6, 4, 1, 1), 1, 1e-5), ((6, 6, 1, 1), 1, 1e-5)]
    for at, (shape, group, epsilon) in enumerate(layers):
        own = {f"conv{at}.weight": normal(*shape)}
        if at == 0:
            own["conv0.bias"] = normal(4)
        count = shape[0]
        parts = [normal(count), normal(count), normal(count), abs(normal(count))]
        if at >= 2:
            parts = [np.full(count, number, np.float32) for number in (1, 0, 0, 1)]
        names = (f"bn{at}.{name}" for name in ("weight", "bias", "running_mean", "running_var"))
        norm = dict(zip(names, parts, strict=True))
        nodes += [
            helper.make_node("Conv", [f"x{at}", *own], [f"c{at}"], group=group),
            helper.make_node("BatchNormalization", [f"c{at}", *norm], [f"n{at}"], epsilon=epsilon),
            helper.make_node("Tanh", [f"n{at}"], [f"x{at + 1}"]),
        ]
        checkpoint |= own | norm
    with tempfile.TemporaryDirectory() as folder:
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = f"{folder}/folded.onnx"
        ort.InferenceSession(model_of(nodes, checkpoint, {"x0": 1}).SerializeToString(), options)
        write("folded", onnx.load(options.optimized_model_filepath), checkpoint)


def joined() -> None:
    """The first layer has fewer heads for the key and the value, and no bias for the key. The second is cut up."""
    checkpoint = {f"a.{name}_proj.weight": normal(rows, 8) for name, rows in (("q", 8), ("k", 4), ("v", 4))}
    checkpoint |= {"a.q_proj.bias": normal(8), "a.v_proj.bias": normal(4)}
    q, k, v, q_bias, v_bias = checkpoint.values()
    weights = {"qkv": np.concatenate([q, k, v]).T, "bias": np.concatenate([q_bias, np.zeros(4, np.float32), v_bias])}
    nodes = [helper.make_node("MatMul", ["x", "qkv"], ["p"]), helper.make_node("Add", ["p", "bias"], ["a"])]
    checkpoint |= {"b.in_proj_weight": normal(18, 16), "b.in_proj_bias": normal(18)}
    for at in range(3):
        rows = slice(6 * at, 6 * at + 6)
        weights |= {f"w{at}": checkpoint["b.in_proj_weight"][rows].T, f"b{at}": checkpoint["b.in_proj_bias"][rows]}
        nodes.append(helper.make_node("Gemm", ["a", f"w{at}", f"b{at}"], [f"y{at}"]))
    write("joined", model_of(nodes, weights, {"x": 1}), checkpoint)


def quantised(name: str, **settings: Any) -> None:
    """A lookup and a product, whose last block is padded. The rows of the identity give the product's weight."""
    checkpoint = {"embedding.weight": normal(6, 32), "dense.weight": normal(5, 40)}
    weights = {"table": checkpoint["embedding.weight"], "factor": checkpoint["dense.weight"].T}
    nodes = [helper.make_node("Gather", ["table", "ids"], ["rows"]), helper.make_node("MatMul", ["x", "factor"], ["y"])]
    config = nbits.DefaultWeightOnlyQuantConfig(block_size=16, quant_axes=(("MatMul", 0), ("Gather", 1)), **settings)
    quantiser = nbits.MatMulNBitsQuantizer(model_of(nodes, weights, {"ids": 7, "x": 1}), algo_config=config)
    quantiser.process()
    write(name, quantiser.model.model, checkpoint)
    write_real_values(name, quantiser.model.model, 40)


def packed_lookup() -> None:
    """No quantiser of onnxruntime's writes a table of bytes, or groups in another order."""
    weights: Tensors = {
        "table": RNG.integers(256, size=(6, 24), dtype=np.uint8),
        "scales": normal(6, 3),
        "zero_points": RNG.integers(256, size=(6, 2), dtype=np.uint8),
        "factor": RNG.integers(256, size=(5, 2, 8), dtype=np.uint8),
        "steps": normal(5, 2),
        "groups": RNG.permutation(np.arange(32, dtype=np.int32) // 16),
    }
    settings: dict[str, Any] = {"domain": "com.microsoft", "block_size": 16}
    nodes = [
        helper.make_node("GatherBlockQuantized", ["table", "ids", "scales", "zero_points"], ["rows"], **settings),
        helper.make_node("MatMulNBits", ["x", "factor", "steps", "", "groups"], ["y"], K=32, N=5, **settings),
    ]
    model = model_of(nodes, weights, {"ids": 7, "x": 1})
    onnx.save(model, FOLDER / "bytes.onnx")
    write_real_values("bytes", model, 32)


def write_real_values(name: str, model: onnx.ModelProto, width: int) -> None:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    feeds = {"ids": np.arange(6), "x": np.eye(width, dtype=np.float32)}
    rows, product = ort.InferenceSession(model.SerializeToString(), options).run(["rows", "y"], feeds)
    real = {}
    for node in model.graph.node:
        if node.op_type == "GatherBlockQuantized":
            real[node.input[0]] = rows
        elif node.op_type == "MatMulNBits":
            real[node.input[1]] = product.T
        elif node.op_type == "DequantizeLinear":
            real[node.input[0]] = product
    listed = {key: [float(f"{number:.6g}") for number in array.ravel()] for key, array in real.items()}
    (FOLDER / f"{name}.json").write_text(json.dumps(listed) + "\n")


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    folded()
    joined()
    both = ("MatMul", "Gather")
    quantised("symmetric", is_symmetric=True, op_types_to_quantize=both)
    quantised("asymmetric", is_symmetric=False, op_types_to_quantize=both)
    quantised("eight-bits", is_symmetric=False, bits=8)
    quantised("qdq", is_symmetric=True, quant_format=QuantFormat.QDQ)
    packed_lookup()


if __name__ == "__main__":
    main()
