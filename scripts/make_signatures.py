#!/usr/bin/env python3
"""Write assets/operators.tsv: each operator's port names and attributes.

A line is: domain, operator, first opset version, inputs, outputs, then one attribute a column,
as `name:kind`, `name:kind=default` or, if it is required, `name:kind!`. A port is `types:name`, with one bit in
hexadecimal for each element type that it accepts. An optional port ends in `?`, and one that takes all the remaining
arguments in `*`. Needs onnx, and onnxruntime for its own operators.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime.capi import _pybind_state as runtime

TARGET = Path(__file__).resolve().parent.parent / "assets" / "operators.tsv"


def element_types(parameter: Any) -> int:
    names = [name.removeprefix("tensor(").removesuffix(")").upper() for name in parameter.types]
    return sum(1 << code for name, code in onnx.TensorProto.DataType.items() if name in names)


def ports(parameters: Iterable[Any]) -> str:
    marks = {"Single": "", "Optional": "?", "Variadic": "*"}
    return ",".join(f"{element_types(port):x}:{port.name.strip('.')}{marks[port.option.name]}" for port in parameters)


def spell(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(spell, value))}]"
    if isinstance(value, bytes):
        return f'"{value.decode()}"'
    return str(np.float32(value)) if isinstance(value, float) else str(value)


def line(schema: Any) -> tuple[str, str, int, str]:
    columns = [ports(schema.inputs), ports(schema.outputs)]
    for name, attribute in sorted(schema.attributes.items()):
        default = onnx.AttributeProto.FromString(attribute._default_value)
        columns.append(f"{name}:{attribute.type.name.lower()}{'!' * attribute.required}")
        if default.type != onnx.AttributeProto.UNDEFINED:
            columns[-1] += f"={spell(onnx.helper.get_attribute_value(default))}"
    return schema.domain, schema.name, schema.since_version, "\t".join(columns)


def main() -> None:
    schemas: list[Any] = list(onnx.defs.get_all_schemas_with_history())
    for schema in runtime.get_all_operator_schema():
        if schema.domain == "com.microsoft" or (schema.domain == "" and not onnx.defs.has(schema.name)):
            schemas.append(schema)
    rows = sorted(set(map(line, schemas)))
    TARGET.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")


if __name__ == "__main__":
    main()
