#!/usr/bin/env python3
"""Write assets/operators.tsv: each operator's ports and attributes.

A line is: domain, operator, first opset version, standing, inputs, outputs, then one attribute a column,
as `name:kind`, `name:kind=default` or, if it is required, `name:kind!`. The standing is `s` for standard, `r` for what
onnxruntime alone has or still runs, and `d` for deprecated.

A port is `types:parameter:name`. Ports with one parameter have one type, unless it ends in `~`. An optional port's name
ends in `?`. One that takes all the remaining arguments ends in `*`, or in `+` if it needs at least one.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import onnx
from schemas import RUNTIME, STANDARD, Key, type_set, write_table


def ports(parameters: list[Any], least: int) -> str:
    marks = {"Single": "", "Optional": "?", "Variadic": "+" if least >= len(parameters) else "*"}
    return ",".join(
        f"{type_set(port.types)}:{type_parameter(port)}:{port.name.strip('.')}{marks[port.option.name]}"
        for port in parameters
    )


def type_parameter(port: Any) -> str:
    """Empty for a port that names its one type instead."""
    name = port.type_str if hasattr(port, "type_str") else port.typeStr
    is_mixed = not (port.is_homogeneous if hasattr(port, "is_homogeneous") else port.isHomogeneous)
    return "" if "(" in name else name + "~" * is_mixed


def spell(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(spell, value))}]"
    if isinstance(value, bytes):
        return f'"{value.decode()}"'
    return str(np.float32(value)) if isinstance(value, float) else str(value)


def standing(key: Key) -> str:
    if key.domain in ("", "ai.onnx.ml") and (key not in STANDARD or STANDARD[key].deprecated):
        return "d" if RUNTIME[key].deprecated else "r"
    return "s"


def line(key: Key, schema: Any) -> list[object]:
    columns = [standing(key), ports(schema.inputs, schema.min_input), ports(schema.outputs, schema.min_output)]
    for name, attribute in sorted(schema.attributes.items()):
        default = onnx.AttributeProto.FromString(attribute._default_value)
        columns.append(f"{name}:{attribute.type.name.lower()}{'!' * attribute.required}")
        if default.type != onnx.AttributeProto.UNDEFINED:
            columns[-1] += f"={spell(onnx.helper.get_attribute_value(default))}"
    return [*key, *columns]


def main() -> None:
    write_table("operators.tsv", (line(*entry) for entry in sorted((RUNTIME | STANDARD).items())))


if __name__ == "__main__":
    main()
