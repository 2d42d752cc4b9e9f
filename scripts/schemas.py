"""The operator schemas of onnx and onnxruntime, and the way in which the tables spell a set of types."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import onnx
import onnxruntime
from onnxruntime.capi import _pybind_state as runtime

ASSETS = Path(__file__).resolve().parent.parent / "assets"
CODES = {name.lower(): code for name, code in onnx.TensorProto.DataType.items()}
FORMS = ["tensor({})", "seq(tensor({}))", "optional(tensor({}))", "optional(seq(tensor({})))"]


class Key(NamedTuple):
    domain: str
    name: str
    since: int


def by_key(schemas: Iterable[Any]) -> dict[Key, Any]:
    return {Key(schema.domain, schema.name, schema.since_version): schema for schema in schemas}


STANDARD = by_key(onnx.defs.get_all_schemas_with_history())
RUNTIME = by_key(runtime.get_all_operator_schema())


def type_set(types: Iterable[str]) -> str:
    """A bit for each element type in each of FORMS, then 1 if there is any other type, such as a map."""
    left = set(types)
    masks = []
    for form in FORMS:
        codes = {form.format(name): code for name, code in CODES.items()}
        masks.append(sum(1 << code for text, code in codes.items() if text in left))
        left -= codes.keys()
    masks.append(int(bool(left)))
    while masks[1:] and not masks[-1]:
        masks.pop()
    return "/".join(f"{mask:x}" for mask in masks)


def write_table(name: str, rows: Iterable[Iterable[object]]) -> None:
    head = f"# From onnx {onnx.__version__} and onnxruntime {onnxruntime.__version__}\n"
    (ASSETS / name).write_text(head + "".join("\t".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
