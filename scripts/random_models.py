"""Seeded random models of the operators that run around an ensemble, with rows that hold the awkward values.

Each model has a small ensemble, and returns every value that it computes.
"""

from __future__ import annotations

import csv
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from predictions import plain

ML = "ai.onnx.ml"
NAN, INF = float("nan"), float("inf")
NUMBERS = [NAN, INF, -INF, 0.0, -0.0, 1.0, 2.0, 3.0, -1.0, 0.5, -2.5, 1e10, 1.5e-5, 123456.789, 0.1]
NAMES = ["", "a", "b", "B", "tea", "é"]
WORDS = ["tea", "Tea", "the", "a", "late", "parcel", "Été", "x_1", "42", "late,", "tea-time"]
ROW_COUNT = 12
STUMP: dict[str, Any] = {
    "n_targets": 1,
    "nodes_treeids": [0, 0, 0],
    "nodes_nodeids": [0, 1, 2],
    "nodes_featureids": [0, 0, 0],
    "nodes_modes": ["BRANCH_LT", "LEAF", "LEAF"],
    "nodes_values": [0.25, 0.0, 0.0],
    "nodes_truenodeids": [1, 0, 0],
    "nodes_falsenodeids": [2, 0, 0],
    "target_treeids": [0, 0],
    "target_nodeids": [1, 2],
    "target_ids": [0, 0],
    "target_weights": [-1.5, 2.0],
}


@dataclass
class Case:
    """A model under construction, and the columns of its rows."""

    rng: Random
    ml_opset: int = 3
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    inputs: list[onnx.ValueInfoProto] = field(default_factory=list)
    weights: list[TensorProto] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    columns: dict[str, list[Any]] = field(default_factory=dict)
    feeds: list[dict[str, Any]] = field(default_factory=lambda: [{} for _ in range(ROW_COUNT)])

    def input(self, name: str, dtype: int, width: int, draw: Callable[[], Any]) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, dtype, ["n", width]))
        table = np.array([[draw() for _ in range(width)] for _ in self.feeds], helper.tensor_dtype_to_np_dtype(dtype))
        for feed, row in zip(self.feeds, table):
            feed[name] = row[None]
        for at in range(width):
            self.columns[f"{name}[{at}]" if width > 1 else name] = table[:, at].tolist()
        return name

    def numbers(self, name: str, width: int, pool: Sequence[float] = NUMBERS, dtype: int = TensorProto.FLOAT) -> str:
        return self.input(name, dtype, width, lambda: self.rng.choice(pool))

    def constant(self, values: Any) -> str:
        self.weights.append(numpy_helper.from_array(np.array(values), f"c{len(self.weights)}"))
        return self.weights[-1].name

    def add(self, op: str, *inputs: str, results: int = 1, inner: bool = False, **attributes: Any) -> str:
        domain, _, op = op.rpartition(".")
        names = [f"{op}_{len(self.nodes)}_{at}" for at in range(results)]
        self.nodes.append(helper.make_node(op, inputs, names, domain=domain, **attributes))
        self.outputs += [] if inner else names
        return names[0]

    def model(self) -> onnx.ModelProto:
        outputs = [onnx.ValueInfoProto(name=name) for name in self.outputs]
        graph = helper.make_graph(self.nodes, "random", self.inputs, outputs, self.weights)
        opsets = [helper.make_opsetid(*pair) for pair in [("", 21), (ML, self.ml_opset), ("com.microsoft", 1)]]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def answers(self) -> list[dict[str, Any]]:
        """What onnxruntime returns for each row alone."""
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(self.model().SerializeToString(), options)

        def only_row(result: Any) -> Any:
            holds_tensors = isinstance(result, list) and isinstance(result[0], np.ndarray)
            return [plain(item[0]) for item in result] if holds_tensors else plain(result[0])

        return [dict(zip(self.outputs, map(only_row, session.run(self.outputs, feed)))) for feed in self.feeds]

    def write(self, stem: Path) -> None:
        onnx.save(self.model(), stem.with_suffix(".onnx"))
        with stem.with_suffix(".csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
            writer.writerows([list(self.columns), *zip(*self.columns.values())])


def elementwise(case: Case) -> None:
    x, y = case.numbers("x", 3), case.numbers("y", 3)
    for op in ["Abs", "Ceil", "Exp", "Floor", "IsNaN", "Log", "Neg", "Reciprocal", "Relu", "Round"]:
        case.add(op, x)
    for op in ["Sigmoid", "Sign", "Softplus", "Sqrt", "Tanh"]:
        case.add(op, x)
    for op in ["Add", "Div", "Max", "Mean", "Min", "Mul", "Pow", "Sub", "Sum"]:
        case.add(op, x, y)
    tests = [case.add(op, x, y) for op in ["Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"]]
    for op in ["And", "Or", "Xor"]:
        case.add(op, *case.rng.sample(tests, 2))
    case.add("Where", case.add("Not", tests[1]), x, y)
    case.add("Clip", x, case.constant(np.float32(-1)), case.constant(np.float32(2)))
    for to in [TensorProto.BOOL, TensorProto.INT32, TensorProto.INT64, TensorProto.DOUBLE, TensorProto.FLOAT16]:
        case.add("Cast", case.add("Cast", x, to=to), to=TensorProto.STRING)
    case.add("Cast", case.add("Cast", x, to=TensorProto.STRING), to=TensorProto.FLOAT)


def reductions(case: Case) -> None:
    width = case.rng.choice([2, 3])
    x, last = case.numbers("x", width, NUMBERS[:11]), case.constant([1])
    for op in ["L1", "L2", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]:
        case.add(f"Reduce{op}", x, last)
    for is_last in [0, 1]:
        case.add("ArgMax", x, axis=1, select_last_index=is_last)
        case.add("ArgMin", x, axis=1, select_last_index=is_last)
    for count in [1, 2]:
        for largest in [0, 1]:
            case.add("TopK", x, case.constant([count]), results=2, largest=largest)
    case.add("Softmax", x)
    case.add("LogSoftmax", x)
    case.add("CumSum", x, case.constant(1), reverse=case.rng.randrange(2))
    case.add("LpNormalization", x, p=case.rng.choice([1, 2]))
    case.add("MatMul", x, case.constant(np.array([[case.rng.randrange(-2, 3)] * 2 for _ in range(width)], "f")))
    case.add("SequenceConstruct", x, case.add("Concat", x, x, axis=1))


def movement(case: Case) -> None:
    rng, constant = case.rng, case.constant
    dtype = rng.choice([TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.INT64])
    x = case.numbers("x", 6, range(-9, 10) if dtype == TensorProto.INT64 else NUMBERS, dtype)
    cube = case.add("Reshape", x, constant([rng.choice([0, -1]), 2, 3]))
    case.add("Flatten", case.add("Transpose", cube, perm=[0, 2, 1]))
    tall = case.add("Unsqueeze", case.add("Identity", x), constant([-1]))
    case.add("Squeeze", tall, constant([2]))
    case.add("Expand", tall, constant([1, 1, rng.randrange(1, 4)]))
    for _ in range(4):
        bounds = [constant([rng.randrange(-8, 9)]) for _ in range(2)]
        case.add("Slice", x, *bounds, constant([1]), constant([rng.choice([-2, -1, 1, 3])]))
    first = rng.randrange(7)
    case.add("Split", x, constant([first, 6 - first]), results=2, axis=1)
    case.add("Gather", cube, constant([[rng.randrange(-3, 3) for _ in range(2)]]), axis=-1)
    places = case.numbers("places", 2, range(-6, 6), TensorProto.INT64)
    case.add("GatherElements", x, places, axis=1)
    case.add(f"{ML}.ArrayFeatureExtractor", x, constant(rng.choices(range(6), k=3)))
    case.add("Concat", cube, cube, axis=rng.choice([1, 2]))
    case.add("ConstantOfShape", case.add("Shape", cube, inner=True))
    # With doubles and NaN, onnxruntime's extremes depend on where a row lies in the batch.
    for op in ["Mean", "Sum"] if dtype == TensorProto.DOUBLE else ["Max", "Mean", "Min", "Sum"]:
        case.add(f"Reduce{op}", cube, constant([rng.choice([1, 2])]), keepdims=rng.randrange(2))
    case.add(f"{ML}.ZipMap", case.add("Cast", x, to=TensorProto.FLOAT), classlabels_strings=NAMES)


def features(case: Case) -> None:
    rng = case.rng
    x, finite = case.numbers("x", 3), case.numbers("finite", 3, NUMBERS[3:11])
    for norm in ["MAX", "L1", "L2"]:
        case.add(f"{ML}.Normalizer", x, norm=norm)
    case.add(f"{ML}.Scaler", x, offset=[0.5], scale=[rng.choice([0.0, -2.0])])
    for replaced in [NAN, INF, 0.0]:
        case.add(f"{ML}.Imputer", x, imputed_value_floats=[7.0, 8.0, 9.0], replaced_value_float=replaced)
    case.add(f"{ML}.Binarizer", finite, threshold=0.5)
    case.add(f"{ML}.FeatureVectorizer", x, finite, inputdimensions=[2, 4])
    for transform in ["NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO"]:
        for rows in [1, 2, 3]:
            line: dict[str, Any] = {
                "coefficients": [rng.choice(NUMBERS[3:11]) for _ in range(3 * rows)],
                "intercepts": [rng.choice(NUMBERS[3:11]) for _ in range(rows)],
                "post_transform": transform,
            }
            labels = [4, 7, 9][: max(rows, 2)]
            case.add(f"{ML}.LinearClassifier", finite, results=2, classlabels_ints=labels, **line)
            case.add(f"{ML}.LinearRegressor", finite, targets=rows, **line)


def encoders(case: Case) -> None:
    rng = case.rng
    pools: dict[str, list[Any]] = {"floats": NUMBERS[:8], "int64s": [-1, 0, 1, 2], "strings": NAMES}
    sources = {
        "floats": case.numbers("x", 2, pools["floats"]),
        "int64s": case.numbers("i", 2, pools["int64s"], TensorProto.INT64),
        "strings": case.input("s", TensorProto.STRING, 2, lambda: rng.choice(NAMES)),
    }

    def drawn(kind: str) -> list[Any]:
        return rng.choices(pools[kind], k=7)

    for keys, source in sources.items():
        cats: dict[str, Any] = {"cats_strings": drawn(keys)} if keys == "strings" else {"cats_int64s": drawn("int64s")}
        case.add(f"{ML}.OneHotEncoder", source, **cats)
        for values in pools if case.ml_opset > 1 else []:
            table: dict[str, Any] = {f"keys_{keys}": drawn(keys), f"values_{values}": drawn(values)}
            case.add(f"{ML}.LabelEncoder", source, **table)
        if keys != "floats":
            case.add(f"{ML}.CategoryMapper", source, cats_strings=drawn("strings"), cats_int64s=drawn("int64s"))
        if keys != "floats" and case.ml_opset == 1:
            case.add(f"{ML}.LabelEncoder", source, classes_strings=drawn("strings"))


def text(case: Case) -> None:
    rng = case.rng
    source = case.input("text", TensorProto.STRING, 1, lambda: " ".join(rng.choices(WORDS, k=rng.randrange(8))))
    flat = case.add("Reshape", source, case.constant([-1]), inner=True)
    rules: list[dict[str, Any]] = [
        {"tokenexp": r"\b\w\w+\b"},
        {"tokenexp": r"te|tea|\pL+"},
        {"separators": [" ", "[,-]"]},
        {"separators": [""]},
    ]
    for rule in rules:
        action = rng.choice(["LOWER", "UPPER", "NONE"])
        cased = case.add("StringNormalizer", flat, case_change_action=action, locale=rng.choice(["C", "C.UTF-8"]))
        least = 1 if rule.get("separators") == [""] else rng.choice([1, 2])
        marks = rng.randrange(2)
        words = case.add(
            "com.microsoft.Tokenizer", cased, inner=True, mark=marks, mincharnum=least, pad_value="#", **rule
        )
        singles = ["tea", "TEA", "late", "the", "a", "t", "été", "ÉTÉ", "Été", "42", "\x02"]
        pairs = rng.sample([(first, second) for first in singles[:6] for second in singles[:6]], 20)
        count = len(singles) + len(pairs)
        case.add(
            "TfIdfVectorizer",
            words,
            mode=rng.choice(["TF", "IDF", "TFIDF"]),
            min_gram_length=rng.choice([1, 1, 2]),
            max_gram_length=2,
            max_skip_count=rng.randrange(3),
            pool_strings=singles + [word for pair in pairs for word in pair],
            ngram_counts=[0, len(singles)],
            ngram_indexes=rng.sample(range(count), count),
            weights=[rng.randrange(1, 9) / 4 for _ in range(count)],
        )
    pair = case.add("Concat", source, case.constant([["THE", "tea"]]), axis=1, inner=True)
    kept = case.add("StringNormalizer", pair, inner=True, stopwords=["the", ""], locale="C")
    once: dict[str, Any] = {"min_gram_length": 1, "max_gram_length": 1, "max_skip_count": 0, "ngram_counts": [0]}
    case.add("TfIdfVectorizer", kept, mode="TF", pool_strings=["THE", "tea"], ngram_indexes=[0, 1], **once)


def maps(case: Case) -> None:
    keys = ["depth", "width", "city=Oslo"]
    entry = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    case.inputs.append(helper.make_value_info("record", helper.make_map_type_proto(TensorProto.STRING, entry)))
    for feed in case.feeds:
        feed["record"] = {key: case.rng.choice(NUMBERS) for key in case.rng.sample(keys, 2)}
    case.columns |= {key: [feed["record"].get(key, "") for feed in case.feeds] for key in keys}
    case.add(f"{ML}.DictVectorizer", "record", string_vocabulary=keys[:2])
    case.add(f"{ML}.DictVectorizer", "record", string_vocabulary=case.rng.sample(keys, 3))


# Each family with the version of ai.onnx.ml to build it for.
FAMILIES = [(family, 3) for family in [elementwise, reductions, movement, features, text, maps]]
FAMILIES += [(encoders, opset) for opset in [1, 3, 4]]


def cases(seed: int) -> dict[str, Case]:
    made = {}
    for family, opset in FAMILIES:
        case = Case(Random(seed), opset)
        case.add(f"{ML}.TreeEnsembleRegressor", case.numbers("root", 1), **STUMP)
        family(case)
        made[f"random-{family.__name__}-{opset}"] = case
    return made
