#!/usr/bin/env python3
"""Write assets/operators.tsv: each operator's port names and attributes.

A line is: domain, operator, first opset version, inputs, outputs, then one attribute a column,
as `name:kind` or `name:kind=default`.
A port that takes all the remaining arguments ends in `*`. Needs onnx, and onnxruntime for its own operators.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime.capi import _pybind_state as runtime

TARGET = Path(__file__).resolve().parent.parent / "assets" / "operators.tsv"


def ports(parameters: Iterable[Any]) -> str:
    return ",".join(port.name.strip(".") + "*" * (port.option.name == "Variadic") for port in parameters)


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
        columns.append(f"{name}:{attribute.type.name.lower()}")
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
