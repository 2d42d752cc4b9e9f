#!/usr/bin/env python3
"""Compare `onnxtui check` with onnxruntime on the nodes of tests/fixtures/forms.txt, and on broken copies of them.

Usage: check_forms.py BINARY [OPERATOR...]

Each node that runs gets other shapes for its inputs, other attributes and fewer ports. With the target, the status must
be 1 exactly when onnxruntime refuses. What both refuse is also tried with stored inputs, and with shapes that only
`check` is told. The lines that start with `refuses` are written anew: one copy for each thing that `check` says.
Exits 1 on a false alarm.
"""

from __future__ import annotations

import json
import math
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from oracle import DIED, Oracle
from schemas import RUNTIME

CASES = Path(__file__).resolve().parent.parent / "tests" / "fixtures" / "forms.txt"


@dataclass(frozen=True)
class Input:
    dtype: str
    shape: tuple[int, ...]
    # Those of a constant, repeated as needed.
    elements: tuple[str, ...] = ()

    @staticmethod
    def parse(text: str) -> Input | None:
        if text == "_":
            return None
        dtype, shape, elements = re.findall(r"(\w+)(?:\[(.*)\])?(?:=\{(.*)\})?", text)[0]
        return Input(dtype, tuple(map(int, re.findall(r"\d+", shape))), tuple(filter(None, elements.split(","))))

    def type_text(self) -> str:
        return self.dtype + (f"[{','.join(map(str, self.shape))}]" if self.shape else "")

    def elements_text(self) -> str:
        return f"={{{','.join(np.resize(self.elements, math.prod(self.shape)))}}}" if self.elements else ""


@dataclass(frozen=True)
class Node:
    opset: int
    operator: str
    attributes: dict[str, str]
    inputs: tuple[Input | None, ...]
    outputs: int

    @staticmethod
    def parse(line: str) -> Node:
        _, opset, operator, attributes, inputs, outputs = (column.strip() for column in line.split("|"))
        pairs = (text.split("=", 1) for text in attributes.split("; ") if text)
        return Node(int(opset), operator, dict(pairs), tuple(map(Input.parse, inputs.split())), int(outputs))

    def line(self, verdict: str) -> str:
        attributes = "; ".join(f"{name}={value}" for name, value in self.attributes.items())
        inputs = " ".join(each.type_text() + each.elements_text() if each else "_" for each in self.inputs)
        return f"{verdict} | {self.opset} | {self.operator} | {attributes} | {inputs} | {self.outputs}"

    def model(self) -> onnx.ModelProto:
        given = [(f"x{at}", each) for at, each in enumerate(self.inputs) if each]
        fed = ", ".join(f"{each.type_text()} {name}" for name, each in given if not each.elements)
        stored = ", ".join(f"{each.type_text()} {name}{each.elements_text()}" for name, each in given if each.elements)
        attributes = ", ".join(f"{name}={value}" for name, value in self.attributes.items())
        reads = ", ".join(f"x{at}" if each else '""' for at, each in enumerate(self.inputs))
        writes = [f"y{at}" for at in range(self.outputs)]
        model = onnx.parser.parse_model(
            f'<ir_version: 10, opset_import: ["": {self.opset}, "com.microsoft": 1, "ai.onnx.ml": 3]> g ({fed}) => ()'
            f"<{stored}> {{ {', '.join(writes)} = {self.operator} {attributes and f'<{attributes}>'} ({reads}) }}"
        )
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in writes)
        return model

    def with_inputs(self, changes: dict[int, Input | None]) -> Node:
        return replace(self, inputs=tuple(changes.get(at, each) for at, each in enumerate(self.inputs)))


def odd_shapes(shape: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    yield from ((), (1,), (1, 1), (3,), (1, *shape), (*shape, 1), shape[1:], shape[:-1], (math.prod(shape),))
    for axis, size in enumerate(shape):
        yield from ((*shape[:axis], other, *shape[axis + 1 :]) for other in (1, size + 1, 2 * size))


def with_odd_inputs(node: Node) -> Iterator[Node]:
    given = {at: each for at, each in enumerate(node.inputs) if each}
    for at, each in given.items():
        twins = [other for other in given if given[other].shape == each.shape]
        for group in ([at], twins, [other for other in twins if other in (at, at + 1)]):
            yield node.with_inputs(dict.fromkeys(group))
            for shape in odd_shapes(each.shape):
                yield node.with_inputs({other: replace(given[other], shape=shape) for other in group})
        for element in ("-9", "0", "9") if each.elements and each.dtype[0] != "u" else ():
            yield node.with_inputs({at: replace(each, elements=(element, *each.elements[1:]))})
    for old in sorted({size for each in given.values() for size in each.shape}):
        for new in (1, old + 1, old + 4, 3 * old):
            shapes = {at: tuple(new if size == old else size for size in each.shape) for at, each in given.items()}
            yield node.with_inputs({at: replace(each, shape=shapes[at]) for at, each in given.items()})


def odd_values(kind: str, old: str | None) -> list[str]:
    if kind == "INT":
        return ["-1", "0", "1", "2", "3", "9", *([str(2 * int(old))] if old else [])]
    if kind == "INTS":
        items = json.loads(old or "[1,1]")
        lists = [items[:-1], [*items, 1], *([first, *items[1:]] for first in (-1, 0, items[0] + 1))]
        return [str(each).replace(" ", "") for each in lists if each]
    return {"FLOAT": ["-1.0", "0.0"], "FLOATS": ["[1.0]"], "STRING": ['"odd"'], "STRINGS": ['["odd"]']}.get(kind, [])


def with_odd_attributes(node: Node) -> Iterator[Node]:
    domain, _, name = node.operator.rpartition(".")
    schema = RUNTIME[max(key for key in RUNTIME if key[:2] == (domain, name) and key.since <= node.opset)]
    for name, attribute in sorted(schema.attributes.items()):
        others = {other: value for other, value in node.attributes.items() if other != name}
        yield replace(node, attributes=others)
        for value in odd_values(attribute.type.name, node.attributes.get(name)):
            yield replace(node, attributes=others | {name: value})
    for outputs in range(1, min(schema.max_output, 4) + 1):
        yield replace(node, outputs=outputs)


def filled(value: onnx.ValueInfoProto, number: int) -> np.ndarray:
    tensor = value.type.tensor_type
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    return np.full([size.dim_value for size in tensor.shape.dim], "a b" if dtype.kind == "O" else number, dtype)


def with_stored_inputs(model: onnx.ModelProto) -> onnx.ModelProto:
    """Kernels pack stored weights as they load, and may then check them otherwise."""
    graph = model.graph
    graph.initializer.extend(onnx.numpy_helper.from_array(filled(each, 1), each.name) for each in graph.input[1:])
    del graph.input[1:]
    return model


def without_shapes(model: onnx.ModelProto) -> onnx.ModelProto:
    """onnxruntime refuses some shapes only if it sees them as it loads."""
    for each in model.graph.input:
        each.type.tensor_type.ClearField("shape")
    return model


def refusal(oracle: Oracle, model: onnx.ModelProto, inputs: Iterable[onnx.ValueInfoProto]) -> str | None:
    """A model that runs on ones or on zeros is sound."""
    ones, zeros = ({each.name: filled(each, number) for each in inputs} for number in (1, 0))
    refused = oracle.refusal(model.SerializeToString(), ones)
    if refused and "Non-zero status" in refused and not oracle.refusal(model.SerializeToString(), zeros):
        return None
    return refused


def first_error(binary: str, model: onnx.ModelProto, *options: str) -> dict[str, str] | None:
    command = [binary, "check", "-", "--json", "--target", "onnxruntime-cpu", *options]
    done = subprocess.run(command, input=model.SerializeToString(), capture_output=True, check=False)
    return next((each for each in json.loads(done.stdout) if each["severity"] == "error"), None)


def is_false_alarm_elsewhere(binary: str, oracle: Oracle, node: Node) -> bool:
    stored = with_stored_inputs(node.model())
    if not refusal(oracle, stored, stored.graph.input) and first_error(binary, stored):
        return True
    hidden = without_shapes(node.model())
    fed = [(at, each) for at, each in enumerate(node.inputs) if each and not each.elements]
    shapes = [f"--shape=x{at}={list(each.shape)}" for at, each in fed]
    return not refusal(oracle, hidden, node.model().graph.input) and bool(first_error(binary, hidden, *shapes))


def judged(binary: str, oracle: Oracle, sound: Node, tally: Counter[str]) -> Iterator[tuple[str, str]]:
    """The copies that both refuse, each with the gist of the finding."""
    if refused := refusal(oracle, sound.model(), sound.model().graph.input):
        sys.exit(f"onnxruntime refuses {sound.line('runs')}: {refused}")
    copies = {node.line(""): node for node in (sound, *with_odd_inputs(sound), *with_odd_attributes(sound))}
    for node in copies.values():
        model = node.model()
        refused, error = refusal(oracle, model, model.graph.input), first_error(binary, model)
        if refused == DIED:
            continue
        verdict = "agreed" if bool(refused) == bool(error) else "missed" if refused else "false alarm"
        if refused and error and error["code"] != "port-count":
            gist = re.sub(r"-?\d+", "", re.split(r", but|, not|\. ", error["message"])[0])
            yield gist, node.line(f"refuses {error['code']}")
            if error["code"] != "bad-attribute" and is_false_alarm_elsewhere(binary, oracle, node):
                verdict = "false alarm, if stored or computed"
        tally[verdict] += 1
        if verdict != "agreed":
            print(node.line(verdict), (error["message"] if error else refused or "")[-200:], sep=" | ", flush=True)


def main(binary: str, *operators: str) -> int:
    oracle, tally = Oracle(onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL), Counter[str]()
    lines: list[str] = []
    seen: set[tuple[str, str]] = set()
    for line in CASES.read_text(encoding="utf-8").splitlines():
        node = None if line.startswith("#") else Node.parse(line)
        if not node or (operators and node.operator.rpartition(".")[2] not in operators):
            lines.append(line)
        elif line.startswith("runs"):
            lines.append(line)
            for gist, broken in judged(binary, oracle, node, tally):
                if (node.operator, gist) not in seen:
                    seen.add((node.operator, gist))
                    lines.append(broken)
    CASES.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.most_common()))
    return int(any(verdict.startswith("false") for verdict in tally))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
