#!/usr/bin/env python3
"""Write tests/fixtures/trees/: small exports trained on synthetic rows, with those rows and onnxruntime's answers."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import lightgbm
import numpy as np
import onnx
import onnxmltools
import onnxruntime
import pandas as pd
import xgboost
from onnx import TensorProto, helper, numpy_helper
from onnxmltools.convert.common.data_types import FloatTensorType as BoosterInput
from predictions import plain
from skl2onnx import to_onnx
from sklearn import ensemble, preprocessing
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

TARGET = Path(__file__).resolve().parent.parent / "tests" / "fixtures" / "trees"
ROWS = 12
RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3)).round(3).astype(np.float32)
SIGNAL = X[:, 0] + X[:, 1] * X[:, 2]
CLASSES = np.digitize(SIGNAL, [-0.5, 0.5])
GAPPY = np.where(RNG.random(X.shape) < 0.15, np.nan, X).astype(np.float32)

Case = tuple[str, onnx.ModelProto, pd.DataFrame]


def matrix(values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values, columns=[f"X[{index}]" for index in range(values.shape[1])])


def exports() -> Iterator[Case]:
    table = pd.DataFrame({"age": GAPPY[:, 0] * 10 + 40, "visits": RNG.integers(0, 9, 200)})
    table["city"] = RNG.choice(["Oslo", "São Paulo", "a, b"], 200)
    labels = np.where((X[:, 0] > 0) ^ (table["city"] == "Oslo"), "=1+1", "no")
    columns = ColumnTransformer(
        [
            ("age", make_pipeline(SimpleImputer(), preprocessing.StandardScaler()), ["age"]),
            ("visits", preprocessing.MinMaxScaler(), ["visits"]),
            ("city", preprocessing.OneHotEncoder(handle_unknown="ignore"), ["city"]),
        ]
    )
    forest = ensemble.RandomForestClassifier(4, max_depth=4, random_state=0)
    yield "columns", to_onnx(make_pipeline(columns, forest).fit(table, labels), table[:1], "columns"), table

    boosted = ensemble.GradientBoostingRegressor(n_estimators=4, max_depth=2, random_state=0)
    mixed = make_pipeline(preprocessing.Normalizer(), preprocessing.Binarizer(threshold=0.2), boosted)
    yield "normalised", to_onnx(mixed.fit(X, SIGNAL), X[:1], "normalised"), matrix(X)
    many = ensemble.AdaBoostRegressor(n_estimators=3, random_state=0).fit(X, SIGNAL)
    yield "adaboost", to_onnx(many, X[:1], "adaboost"), matrix(X)

    binned = make_pipeline(preprocessing.KBinsDiscretizer(3, encode="ordinal"), clone(forest)).fit(X, CLASSES)
    yield "binned", to_onnx(binned, X[:1], "binned"), matrix(X)
    several = clone(forest).fit(X, X > 0)
    yield "multi-label", to_onnx(several, X[:1], "multi-label", options={"zipmap": False}), matrix(X)
    one_each = OneVsRestClassifier(clone(forest)).fit(X, CLASSES)
    yield "one-vs-rest", to_onnx(one_each, X[:1], "one-vs-rest"), matrix(X)

    inputs = [("X", BoosterInput([None, 3]))]
    xgb = xgboost.XGBClassifier(n_estimators=4, max_depth=3, n_jobs=1).fit(GAPPY, SIGNAL > 0)
    yield "xgboost", onnxmltools.convert_xgboost(xgb, "xgboost", inputs), matrix(GAPPY)
    lgb = lightgbm.LGBMClassifier(n_estimators=3, num_leaves=5, n_jobs=1, verbose=-1).fit(GAPPY, CLASSES)
    yield "lightgbm", onnxmltools.convert_lightgbm(lgb, "lightgbm", inputs), matrix(GAPPY)


def single(node: onnx.NodeProto, opset: int) -> onnx.ModelProto:
    inputs = [helper.make_tensor_value_info("X", TensorProto.FLOAT, [None, 3])]
    graph = helper.make_graph([node], "tree", inputs, [onnx.ValueInfoProto(name=name) for name in node.output])
    imports = [helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.ml", opset)]
    return helper.make_model(graph, opset_imports=imports, ir_version=10)


def handmade() -> Iterator[Case]:
    stump: dict[str, Any] = {
        "domain": "ai.onnx.ml",
        "nodes_treeids": [0, 0, 0],
        "nodes_nodeids": [1, 2, 0],
        "nodes_featureids": [1, 0, 0],
        "nodes_modes": ["BRANCH_GT", "LEAF", "LEAF"],
        "nodes_values": [0.1, 0.0, 0.0],
        "nodes_truenodeids": [0, 0, 0],
        "nodes_falsenodeids": [2, 0, 0],
        "classlabels_int64s": [4, 9],
    }
    for name, classes, base, transform in [
        ("two-bases", [0], [0.25, -0.5], "SOFTMAX"),
        ("second-class", [1], [0.25], "PROBIT"),
        ("both-classes", [0, 1], [0.25], "SOFTMAX_ZERO"),
    ]:
        votes: dict[str, Any] = {
            "class_treeids": [0, 0] * len(classes),
            "class_nodeids": [0, 2] * len(classes),
            "class_ids": [target for target in classes for _ in range(2)],
            "class_weights": [0.7, 0.2, -0.4, 0.9][: 2 * len(classes)],
            "base_values": base,
            "post_transform": transform,
        }
        yield (
            name,
            single(helper.make_node("TreeEnsembleClassifier", ["X"], ["L", "P"], **stump, **votes), 3),
            matrix(X),
        )

    def floats(*values: float) -> onnx.TensorProto:
        return numpy_helper.from_array(np.array(values, np.float32))

    node = helper.make_node(
        "TreeEnsemble",
        ["X"],
        ["Y"],
        domain="ai.onnx.ml",
        n_targets=2,
        post_transform=2,
        tree_roots=[0],
        nodes_modes=numpy_helper.from_array(np.array([6, 1], np.uint8)),
        nodes_featureids=[0, 2],
        nodes_splits=floats(0, 1),
        membership_values=floats(0, 2, np.nan),
        nodes_truenodeids=[0, 1],
        nodes_trueleafs=[1, 1],
        nodes_falsenodeids=[1, 2],
        nodes_falseleafs=[0, 1],
        leaf_targetids=[0, 1, 0],
        leaf_weights=floats(1.5, -2, 0.5),
    )
    yield "member-sets", single(node, 5), matrix(np.round(GAPPY * 2))


def main() -> None:
    TARGET.mkdir(parents=True, exist_ok=True)
    for name, model, table in [*exports(), *handmade()]:
        rows = table[:ROWS]
        session = onnxruntime.InferenceSession(model.SerializeToString())
        inputs = [value.name for value in session.get_inputs()]
        feeds = {"X": rows.to_numpy()} if inputs == ["X"] else {key: rows[[key]].to_numpy() for key in inputs}
        outputs = dict(zip((value.name for value in session.get_outputs()), session.run(None, feeds)))
        if name == "multi-label":
            outputs["probabilities"] = outputs["probabilities"].swapaxes(0, 1)  # The rows are its second axis.
        answers = [json.dumps({key: plain(value[row]) for key, value in outputs.items()}) for row in range(ROWS)]
        onnx.save(model, TARGET / f"{name}.onnx")
        rows.to_csv(TARGET / f"{name}.csv", index=False, na_rep="nan")
        (TARGET / f"{name}.jsonl").write_text("\n".join(answers) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
