#!/usr/bin/env python3
"""Write tests/fixtures/shapes/: small models, each with the types that onnxruntime gives its values at two sizes."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

TARGET = Path(__file__).resolve().parent.parent / "tests" / "fixtures" / "shapes"
HEADER = '<ir_version: 10, opset_import: ["": 18, "com.microsoft": 1, "local": 1]>'
SIZES = [{"b": 2, "s": 7, "h": 33, "w": 20, "p": 4}, {"b": 3, "s": 12, "h": 64, "w": 47, "p": 9}]

MODELS = {
    "image": """
        g (float[b,4,h,w] x, float[6,2,3,3] k, float[6,3,4,4] t) => (float y)
        <float[4] scales = {1, 1, 0.5, 2}, int64[8] pads = {0, 0, 1, 2, 0, 0, 3, -1}> {
            conv = Conv<group = 2, strides = [2, 3], pads = [1, 0, 1, 2], dilations = [2, 1]>(x, k)
            pool, where = MaxPool<kernel_shape = [3, 2], strides = [2, 2], ceil_mode = 1>(conv)
            same = AveragePool<kernel_shape = [3, 3], strides = [2, 2], auto_pad = "SAME_UPPER">(conv)
            up = ConvTranspose<strides = [2, 2], pads = [1, 1, 1, 1], output_padding = [1, 0]>(pool, t)
            resized = Resize(up, "", scales)
            padded = Pad(resized, pads)
            y = Flatten<axis = 2>(padded)
        }""",
    "idioms": """
        g (float[b,s,8] x, float[b,p,8] past) => (float y)
        <int64[1] zero = {0}, int64[1] one = {1}, int64[1] back = {-1}, int64[1] far = {-9223372036854775807},
         int64[2] heads = {2, -1}, int64 start = {0}, int64 step = {2}, float third = {3.0}> {
            all = Concat<axis = 1>(past, x)
            shape = Shape(all)
            lead = Shape<end = 2>(all)
            target = Concat<axis = 0>(lead, heads)
            split = Reshape(all, target)
            scores = Einsum<equation = "bqhd,bkhd->bhqk">(split, split)
            total = Gather(shape, one)
            limit = Squeeze(total)
            evens = Range(start, limit, step)
            reversed = Slice(all, back, far, one, back)
            tail = Slice(reversed, one, total, one)
            real = Cast<to = 1>(total)
            ratio = Div(real, third)
            rounded = Ceil(ratio)
            count = Cast<to = 7>(rounded)
            zeros = ConstantOfShape(count)
            first, rest = Split<axis = 1, num_outputs = 2>(all)
            y = ReduceMean(tail, zero)
        }""",
    "control": """
        g (float[b,s] x) => (float y) <int64 one = {1}, int64 two = {2}, bool yes = {1}> {
            shape = Shape(x)
            trips = Gather(shape, one)
            empty = SequenceEmpty()
            grown, items, stacked = Loop(trips, yes, x, empty) <body = body
                (int64 i, bool go, float[?,?] carried, seq(float[?,?]) so_far)
                => (bool again, float[?,?] longer, seq(float[?,?]) more, float[?,?] each) {
                again = Identity(go)
                longer = Concat<axis = 1>(carried, x)
                more = SequenceInsert(so_far, x)
                each = Neg(x)
            }>
            doubled = Loop(two, yes, x) <body = twice (int64 j, bool on, float[?,?] before)
                => (bool still, float[?,?] after) {
                still = Identity(on)
                after = Concat<axis = 0>(before, before)
            }>
            joined = ConcatFromSequence<axis = 1, new_axis = 1>(items)
            is_empty = Less(trips, one)
            chosen = If(is_empty) <then_branch = a () => (float[?,?] kept) { kept = Identity(x) },
                else_branch = z () => (float[?,?] turned) { turned = Transpose(x) }>
            rows = local.Twice<axis = 0>(chosen)
            y = local.Twice<axis = 1>(rows)
        }
        <domain: "local", opset_import: ["": 18]>
        Twice<axis>(u) => (v) { v = Concat<axis: int = @axis>(u, u) }""",
    "fused": """
        g (float[b,s,8] x, float[8,24] qkv, float[24] bias, float[8] gamma, float[2,b,2,p,4] past, float[b,2,p,4] cache)
        => (float y) {
            attended, present = com.microsoft.Attention<num_heads = 2, unidirectional = 1>(x, qkv, bias, "", past)
            normal = com.microsoft.SkipLayerNormalization(attended, x, gamma)
            gelu = com.microsoft.BiasGelu(normal, gamma)
            heads, keys, values = com.microsoft.MultiHeadAttention<num_heads = 2>(gelu, x, x, "", "", "", cache, cache)
            y = com.microsoft.FusedMatMul<transA = 1>(heads, x)
        }""",
}


def observe(model: onnx.ModelProto, sizes: dict[str, int]) -> dict[str, object]:
    """Run the model with every value as an output."""
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    names = [name for node in probe.graph.node for name in node.output]
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name != "y")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    feeds, used = {}, {}
    for value in model.graph.input:
        dims = value.type.tensor_type.shape.dim
        used.update({dim.dim_param: sizes[dim.dim_param] for dim in dims if dim.dim_param})
        feeds[value.name] = np.ones([dim.dim_value or sizes[dim.dim_param] for dim in dims], np.float32)
    results = zip(names, onnxruntime.InferenceSession(probe.SerializeToString(), options).run(names, feeds))
    tensors = {name: [str(array.dtype), array.shape] for name, array in results if isinstance(array, np.ndarray)}
    return {"axes": used, "values": tensors}


def main() -> None:
    TARGET.mkdir(parents=True, exist_ok=True)
    for name, text in MODELS.items():
        model = onnx.parser.parse_model(HEADER + text)
        model.graph.output[0].type.tensor_type.ClearField("shape")
        onnx.save(model, TARGET / f"{name}.onnx")
        runs = ",\n".join(json.dumps(observe(model, sizes)) for sizes in SIZES)
        (TARGET / f"{name}.json").write_text(f"[{runs}]\n", encoding="utf-8")


if __name__ == "__main__":
    main()
