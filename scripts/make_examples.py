#!/usr/bin/env python3
"""Write the example models in assets/. Needs numpy, onnx, scikit-learn and skl2onnx.

tagger.onnx is an untrained network with named axes, name scopes, and a Loop inside an If.
encoder.onnx is an untrained transformer of four small layers.
baked.onnx has a Reshape whose target was fixed at export, although its input has free axes.
iris.onnx is a random forest trained on Fisher's iris measurements (1936), as scikit-learn ships them.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

ASSETS = Path(__file__).resolve().parent.parent / "assets"
WIDTH, TAGS, POSITIONS = 8, 5, 512
HIDDEN, HEADS = 16, 2
RNG = np.random.default_rng(0)


class Graph:
    """Collects nodes, named the way PyTorch's exporter names them."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def add(self, name: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{name}_output_0"
        op_type = name.rpartition("/")[2].partition("_")[0]
        self.nodes.append(helper.make_node(op_type, inputs, [output], name, **attributes))
        return output

    def constant(self, name: str, value: object, dtype: type = np.int64) -> str:
        return self.add(name, value=numpy_helper.from_array(np.array(value, dtype)))

    def weight(self, name: str, *shape: int) -> str:
        self.weights.append(numpy_helper.from_array(RNG.normal(0, 0.3, shape).astype(np.float32), name))
        return name

    def finish(self, name: str, inputs: list[Any], outputs: list[Any]) -> onnx.GraphProto:
        return helper.make_graph(self.nodes, name, inputs, outputs, self.weights)


def typed(name: str, element: int = TensorProto.FLOAT, shape: list[Any] | None = None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, element, shape)


def smoothing(scores: str) -> dict[str, onnx.GraphProto]:
    """The branches of an If: three rounds of blending with the mean, or nothing."""
    body = Graph()
    mean = body.add("/smooth/ReduceMean", "current", axes=[1])
    body.add("/smooth/Mean", "current", mean, output="blended")
    body.add("/smooth/Identity", "keep_going", output="still_going")
    carried = [typed("round", TensorProto.INT64, []), typed("keep_going", TensorProto.BOOL, []), typed("current")]
    loop = body.finish("round", carried, [typed("still_going", TensorProto.BOOL, []), typed("blended")])

    then, otherwise = Graph(), Graph()
    then.add("/smooth/Loop", then.constant("/smooth/Constant", 3), "", scores, output="smoothed", body=loop)
    otherwise.add("/smooth/Identity_1", scores, output="unchanged")
    return {
        "then_branch": then.finish("smooth", [], [typed("smoothed")]),
        "else_branch": otherwise.finish("plain", [], [typed("unchanged")]),
    }


def tagger() -> onnx.ModelProto:
    g = Graph()
    words = g.add("/embed/Gather", g.weight("embed.words", 100, WIDTH), "tokens")
    length = g.add("/embed/Gather_1", g.add("/embed/Shape", "tokens"), g.constant("/embed/Constant", [1]))
    table = g.weight("embed.positions", POSITIONS, WIDTH)
    positions = g.add("/embed/Slice", table, g.constant("/embed/Constant_1", [0]), length)
    x = g.add("/encoder/Transpose", g.add("/embed/Add", words, positions), perm=[0, 2, 1])
    for layer, stride in enumerate([2, 1]):
        scope, prefix = f"/encoder/layer.{layer}", f"encoder.layer.{layer}"
        kernel, bias = g.weight(f"{prefix}.weight", WIDTH, WIDTH, 3), g.weight(f"{prefix}.bias", WIDTH)
        convolved = g.add(f"{scope}/conv/Conv", x, kernel, bias, pads=[1, 1], strides=[stride])
        activated = g.add(f"{scope}/act/Relu", convolved)
        x = activated if stride > 1 else g.add(f"{scope}/Add", x, activated)
    x = g.add("/head/Transpose", x, perm=[0, 2, 1])
    scores = g.add("/head/MatMul", x, g.weight("head.weight", WIDTH, TAGS))
    g.add("/Softmax", g.add("/If", "smooth", **smoothing(scores)), output="tags")  # type: ignore[arg-type]
    inputs = [typed("tokens", TensorProto.INT64, ["batch", "length"]), typed("smooth", TensorProto.BOOL, [])]
    graph = g.finish("tagger", inputs, [typed("tags", shape=["batch", "steps", TAGS])])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8, producer_name="onnxtui")


def dense(g: Graph, scope: str, x: str, inputs: int, outputs: int) -> str:
    module = scope[1:].replace("/", ".")
    product = g.add(f"{scope}/MatMul", x, g.weight(f"{module}.weight", inputs, outputs))
    return g.add(f"{scope}/Add", product, g.weight(f"{module}.bias", outputs))


def norm(g: Graph, scope: str, x: str) -> str:
    module = scope[1:].replace("/", ".")
    scale, bias = (g.weight(f"{module}.{part}", HIDDEN) for part in ("weight", "bias"))
    return g.add(f"{scope}/LayerNormalization", x, scale, bias)


def attention(g: Graph, scope: str, x: str) -> str:
    shape = g.add(f"{scope}/Shape", x)
    leading = g.add(f"{scope}/Gather", shape, g.constant(f"{scope}/Constant", [0, 1]))
    by_head = g.add(f"{scope}/Concat", leading, g.constant(f"{scope}/Constant_1", [HEADS, HIDDEN // HEADS]), axis=0)
    parts = []
    for index, (name, order) in enumerate({"query": [0, 2, 1, 3], "key": [0, 2, 3, 1], "value": [0, 2, 1, 3]}.items()):
        split = g.add(f"{scope}/Reshape_{index}", dense(g, f"{scope}/{name}", x, HIDDEN, HIDDEN), by_head)
        parts.append(g.add(f"{scope}/Transpose_{index}", split, perm=order))
    query, key, value = parts
    root = g.constant(f"{scope}/Constant_2", (HIDDEN // HEADS) ** 0.5, np.float32)
    shares = g.add(f"{scope}/Softmax", g.add(f"{scope}/Div", g.add(f"{scope}/MatMul", query, key), root))
    mixed = g.add(f"{scope}/Transpose_3", g.add(f"{scope}/MatMul_1", shares, value), perm=[0, 2, 1, 3])
    return dense(g, f"{scope}/output", g.add(f"{scope}/Reshape_3", mixed, shape), HIDDEN, HIDDEN)


def encoder() -> onnx.ModelProto:
    g = Graph()
    x = g.add("/embed/Gather", g.weight("embed.weight", 100, HIDDEN), "tokens")
    for layer in range(4):
        scope = f"/layers.{layer}"
        x = g.add(f"{scope}/Add", x, attention(g, f"{scope}/attention", norm(g, f"{scope}/norm1", x)))
        wide = dense(g, f"{scope}/mlp/up", norm(g, f"{scope}/norm2", x), HIDDEN, 2 * HIDDEN)
        narrow = dense(g, f"{scope}/mlp/down", g.add(f"{scope}/mlp/Gelu", wide), 2 * HIDDEN, HIDDEN)
        x = g.add(f"{scope}/Add_1", x, narrow)
    g.add("/Softmax", dense(g, "/head", x, HIDDEN, TAGS), output="tags")
    axes = ["batch_size", "sequence_length"]
    graph = g.finish("encoder", [typed("tokens", TensorProto.INT64, axes)], [typed("tags", shape=[*axes, TAGS])])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9, producer_name="onnxtui")


def baked() -> onnx.ModelProto:
    graph = Graph()
    graph.weights.append(numpy_helper.from_array(np.array([1, 128, 12, 32]), "heads"))
    split = graph.add("/attention/Reshape", "hidden", "heads")
    graph.add("/attention/Transpose", split, output="per_head", perm=[0, 2, 1, 3])
    hidden = helper.make_tensor_value_info("hidden", TensorProto.FLOAT, ["batch", "length", 384])
    per_head = helper.make_tensor_value_info("per_head", TensorProto.FLOAT, [1, 12, 128, 32])
    whole = helper.make_graph(graph.nodes, "baked", [hidden], [per_head], graph.weights)
    return helper.make_model(whole, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def iris() -> onnx.ModelProto:
    data = load_iris()
    names = [name.removesuffix(" (cm)").replace(" ", "_") for name in data.feature_names]
    columns = ColumnTransformer([("all", "passthrough", list(range(len(names))))])
    forest = RandomForestClassifier(n_estimators=10, max_depth=4, random_state=0)
    pipeline = make_pipeline(columns, forest).fit(data.data, data.target_names[data.target])
    inputs = [(name, FloatTensorType([None, 1])) for name in names]
    model: onnx.ModelProto = convert_sklearn(pipeline, "iris", inputs, target_opset=17)
    sample = [",".join(map(str, row)) for row in data.data[::10]]
    header = ",".join(name.replace("_", " ") for name in names)
    (ASSETS / "iris.csv").write_text("\n".join([header, *sample]) + "\n", encoding="utf-8")
    return model


def main() -> None:
    for name, model in {"tagger": tagger(), "encoder": encoder(), "baked": baked(), "iris": iris()}.items():
        onnx.checker.check_model(model, full_check=True)
        onnx.save(model, ASSETS / f"{name}.onnx")


if __name__ == "__main__":
    main()
