#!/usr/bin/env python3
"""Write tests/fixtures/text/: one model with awkward names and every kind of part, in each form of `onnx.save`."""

from __future__ import annotations

import onnx
from model_texts import FIXTURES

TEXT = r"""
<ir_version: 10, opset_import: ["": 18, "local": 1], producer_name: "quote \" and \\", metadata_props: ["key": "é"]>
"a graph" (float["n + 1", ?] "x/0", bool flag, seq(int64[]) list, map(int64, float) scores) => (float[] y)
<float[2] w = {-1.5, 1e-7}, int8[1] small = {-3}, string[1] words = {"{"}, float16[1] half = {15872}, float[2] a> {
    ["/first/Clip"] a = Clip("x/0", "", w)
    b = If(flag) <
        then_branch = yes () => (float[] p) { p = LeakyRelu<alpha = 0.5>(a) },
        else_branch = no () => (float[] q) { q = Constant<value = double[2] {1, 2.5}>() }
    >
    y = local.Turn<order = [1, 0], mode = "plain", scales = [0.5, 2.0]>(b)
}
<domain: "local", opset_import: ["": 18]>
Turn <order, mode, scales> (x) => (y) { y = Transpose<perm: ints = @order>(x) }
"""


def main() -> None:
    folder = FIXTURES / "text"
    folder.mkdir(exist_ok=True)
    for extension in ["onnx", "json", "textproto", "onnxtxt"]:
        onnx.save(onnx.parser.parse_model(TEXT), folder / f"model.{extension}")


if __name__ == "__main__":
    main()
