"""Write the benchmark's models, each as FOLDER/NAME/model.onnx. One that is there already is kept.

Usage: models.py FOLDER
"""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import onnx
import onnxmltools
import onnxruntime
import pandas as pd
import skl2onnx
import xgboost
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn.ensemble import RandomForestClassifier

WIDTH = 8
SIDE = 2500

# One transformer block as an exporter writes it. `x` is its input, and a number in brackets is a new weight's shape.
BLOCK: list[tuple[str, str, dict[str, Any]]] = [
    ("norm/LayerNormalization", "x [8] [8]", {"axis": -1}),
    ("attention/Shape", "norm/LayerNormalization", {}),
    ("attention/Constant", "", {"value": numpy_helper.from_array(np.array([0, 1]))}),
    ("attention/Gather", "attention/Shape attention/Constant", {"axis": 0}),
    ("attention/Concat", "attention/Gather heads", {"axis": 0}),
    *(
        step
        for part, order in (("query", [0, 2, 1, 3]), ("key", [0, 2, 3, 1]), ("value", [0, 2, 1, 3]))
        for step in (
            (f"attention/{part}/MatMul", "norm/LayerNormalization [8,8]", {}),
            (f"attention/{part}/Reshape", f"attention/{part}/MatMul attention/Concat", {}),
            (f"attention/{part}/Transpose", f"attention/{part}/Reshape", {"perm": order}),
        )
    ),
    ("attention/scores/MatMul", "attention/query/Transpose attention/key/Transpose", {}),
    ("attention/scores/Softmax", "attention/scores/MatMul", {"axis": -1}),
    ("attention/context/MatMul", "attention/scores/Softmax attention/value/Transpose", {}),
    ("attention/context/Transpose", "attention/context/MatMul", {"perm": [0, 2, 1, 3]}),
    ("attention/context/Reshape", "attention/context/Transpose attention/Shape", {}),
    ("attention/output/Add", "attention/context/Reshape x", {}),
    ("feed_forward/up/MatMul", "attention/output/Add [8,16]", {}),
    ("feed_forward/activation/Erf", "feed_forward/up/MatMul", {}),
    ("feed_forward/activation/Mul", "feed_forward/up/MatMul feed_forward/activation/Erf", {}),
    ("feed_forward/down/MatMul", "feed_forward/activation/Mul [16,8]", {}),
    ("feed_forward/output/Add", "feed_forward/down/MatMul attention/output/Add", {}),
]


def finished(model: onnx.ModelProto, width: int) -> onnx.ModelProto:
    for ports, name in ((model.graph.input, "x"), (model.graph.output, model.graph.node[-1].output[0])):
        ports.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", "length", width]))
    return model


def blank() -> onnx.ModelProto:
    graph = helper.make_graph([], "benchmark", [], [])
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])


def wide(nodes: int) -> onnx.ModelProto:
    model, chance, last = blank(), np.random.default_rng(1), "x"
    model.graph.initializer.append(numpy_helper.from_array(np.array([2, WIDTH // 2]), "heads"))
    for block in range(nodes // len(BLOCK)):
        names = {"x": last, "heads": "heads"}
        for step, reads, attributes in BLOCK:
            name, inputs = f"/encoder/blocks.{block}/{step}", []
            for slot, read in enumerate(reads.split()):
                inputs.append(names.get(read, f"{name[1:].replace('/', '.')}.{slot}"))
                if read not in names:
                    weight = chance.standard_normal([int(size) for size in read[1:-1].split(",")], np.float32)
                    model.graph.initializer.append(numpy_helper.from_array(weight, inputs[-1]))
            last = names[step] = f"{name}_output_0"
            model.graph.node.append(helper.make_node(step.rsplit("/")[-1], inputs, [last], name, **attributes))
    return finished(model, WIDTH)


def nameless(model: onnx.ModelProto) -> onnx.ModelProto:
    """Numbers the values and leaves the nodes unnamed, as some exporters do."""
    names = {port.name: port.name for port in [*model.graph.input, *model.graph.output]}
    for weight in model.graph.initializer:
        weight.name = names.setdefault(weight.name, str(len(names)))
    for node in model.graph.node:
        node.name = ""
        for values in (node.input, node.output):
            values[:] = [names.setdefault(value, str(len(names))) for value in values]
    return model


def heavy(matrices: int, fill: Callable[[TensorProto, int], object]) -> onnx.ModelProto:
    model, last = blank(), "x"
    for index in range(matrices):
        weight = model.graph.initializer.add(name=f"w{index}", data_type=TensorProto.FLOAT, dims=[SIDE, SIDE])
        fill(weight, index)
        model.graph.node.append(helper.make_node("MatMul", [last, weight.name], [f"y{index}"]))
        last = f"y{index}"
    return finished(model, SIDE)


def matrix(index: int) -> np.ndarray:
    return np.random.default_rng(index).standard_normal(SIDE * SIDE, np.float32) / 50


def external(folder: Path) -> onnx.ModelProto:
    """8 GB of zeros, in a file that takes no room."""
    matrices, size = 320, 4 * SIDE * SIDE
    with (folder / "weights").open("wb") as file:
        file.truncate(matrices * size)

    def refer(weight: TensorProto, index: int) -> None:
        weight.data_location = TensorProto.EXTERNAL
        weight.external_data.add(key="location", value="weights")
        weight.external_data.add(key="offset", value=str(index * size))

    return heavy(matrices, refer)


def folded() -> onnx.ModelProto:
    """Just under 2 GiB of matrices that are stored transposed, so that `simplify` has to rewrite every one."""
    model, last, side = blank(), "x", 2048
    for index in range(127):
        weight = np.random.default_rng(index).random((side, side), np.float32)
        model.graph.initializer.append(numpy_helper.from_array(weight, f"w{index}"))
        model.graph.node.append(helper.make_node("Transpose", [f"w{index}"], [f"t{index}"]))
        model.graph.node.append(helper.make_node("MatMul", [last, f"t{index}"], [f"y{index}"]))
        last = f"y{index}"
    return finished(model, side)


def ensemble(folder: Path, learner: Any, shape: tuple[int, int], classes: int) -> onnx.ModelProto:
    """Fits a target that is rough enough for the trees to grow to their limits, and writes 100,000 fresh rows."""
    chance = np.random.default_rng(shape[1])
    x = chance.standard_normal(shape, np.float32)
    target = (np.cos(2 * x) + x * x[:, ::-1] + x) @ chance.standard_normal(shape[1]) + chance.normal(0, 2, len(x))
    learner.fit(x, pd.qcut(target, classes, labels=False) if classes else target)
    rows = chance.standard_normal((100_000, shape[1]), np.float32)
    pd.DataFrame(rows, columns=[f"X[{at}]" for at in range(shape[1])]).to_csv(folder / "input.csv", index=False)
    if isinstance(learner, RandomForestClassifier):
        return skl2onnx.to_onnx(learner, x[:1], options={"zipmap": False}, target_opset=15)
    convert = onnxmltools.convert_xgboost if classes else onnxmltools.convert_lightgbm
    return convert(learner, initial_types=[("X", FloatTensorType([None, shape[1]]))], target_opset=15)


def minilm(folder: Path) -> onnx.ModelProto:
    """A real export, with its publisher's int8 file, its checkpoint and a batch of tokens beside it."""
    repository = "Xenova/all-MiniLM-L6-v2"
    shutil.copy(hf_hub_download(repository, "onnx/model_quantized.onnx"), folder)
    shutil.copy(hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors"), folder)
    tokens = np.random.default_rng(0).integers(0, 30_522, (8, 128))
    np.savez(folder / "inputs.npz", input_ids=tokens, attention_mask=tokens * 0 + 1, token_type_ids=tokens * 0)
    (folder / "samples").mkdir(exist_ok=True)
    for number, ids in enumerate(np.random.default_rng(1).integers(0, 30_522, (32, 1, 128))):
        np.savez(folder / f"samples/{number:02}.npz", input_ids=ids, attention_mask=ids * 0 + 1, token_type_ids=ids * 0)
    return onnx.load(hf_hub_download(repository, "onnx/model.onnx"))


def convert_to_ort(model: Path) -> None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.optimized_model_filepath = str(model.with_suffix(".ort"))
    onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


MAKERS: dict[str, Callable[[Path], onnx.ModelProto]] = {
    "wide-10k": lambda _: wide(10_000),
    "wide-100k": lambda _: wide(100_000),
    "wide-100k-nameless": lambda _: nameless(wide(100_000)),
    "wide-1m": lambda _: wide(1_000_000),
    "heavy-raw": lambda _: heavy(60, lambda weight, index: setattr(weight, "raw_data", matrix(index).tobytes())),
    "heavy-typed": lambda _: heavy(16, lambda weight, index: weight.float_data.extend(matrix(index).tolist())),
    "heavy-external": external,
    "heavy-folded": lambda _: folded(),
    "minilm": minilm,
    "xgboost-binary-500x8": lambda folder: ensemble(
        folder, xgboost.XGBClassifier(n_estimators=500, max_depth=8, learning_rate=0.05), (20_000, 50), 2
    ),
    "lightgbm-regressor-1000x63": lambda folder: ensemble(
        folder,
        lightgbm.LGBMRegressor(n_estimators=1000, num_leaves=63, learning_rate=0.03, verbose=-1),
        (20_000, 30),
        0,
    ),
    "random-forest-3class-100x16": lambda folder: ensemble(
        folder, RandomForestClassifier(100, max_depth=16, random_state=0), (10_000, 20), 3
    ),
}

if __name__ == "__main__":
    for name, make in MAKERS.items():
        path = Path(sys.argv[1]) / name / "model.onnx"
        if not path.exists():
            print(f"writing {name}", file=sys.stderr)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".part").write_bytes(make(path.parent).SerializeToString())
            path.with_suffix(".part").rename(path)
    typed = Path(sys.argv[1]) / "heavy-typed" / "model.onnx"
    if not typed.with_suffix(".ort").exists():
        convert_to_ort(typed)
