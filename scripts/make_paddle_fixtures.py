#!/usr/bin/env python3
"""Write Paddle Lite's answers into the cases in tests/fixtures/paddle/, whose README gives their form.

Run it with Python 3.7, the last for which there is a wheel: pip install paddlelite==2.14rc0 numpy
"""

from __future__ import annotations

import multiprocessing
import re
import struct
import sys
import tempfile
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
from paddlelite import lite

CASES = Path(__file__).resolve().parent.parent / "tests" / "fixtures" / "paddle"
TYPE_CODES = {"bool": 0, "int32": 2, "int64": 3, "float32": 5, "int8": 21}
PRECISIONS = {"BOOL": "bool", "INT32": "int32", "INT64": "int64", "FP32": "float32", "INT8": "int8"}
TENSOR, FEED_LIST, FETCH_LIST = 7, 9, 10
OPERAND = re.compile(r"(\w+)\[([\d,]*)\](?:[{(](.*)[})])?(?:@(.*))?")


@dataclass
class Input:
    array: np.ndarray
    offsets: list[list[int]]


def varint(value: int) -> bytes:
    value &= (1 << 64) - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number: int, value: float | str | bytes) -> bytes:
    """One protobuf field. The program is encoded here, so that the Paddle framework is not needed."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def attribute_value(text: str) -> bytes:
    items = re.findall(r"-?[\d.]+", text)
    if text in ("true", "false"):
        return field(2, 6) + field(10, int(text == "true"))
    if re.fullmatch(r"-?\d+", text):
        return field(2, 0) + field(3, int(text))
    if re.fullmatch(r"-?\d+L", text):
        return field(2, 9) + field(13, int(items[0]))
    if re.fullmatch(r"-?\d+\.\d+", text):
        return field(2, 1) + field(4, float(text))
    if not text.startswith("["):
        return field(2, 2) + field(5, text)
    if "." in text or text.endswith("f"):
        return field(2, 4) + b"".join(field(7, float(item)) for item in items)
    if text.endswith("L"):
        return field(2, 11) + b"".join(field(15, int(item)) for item in items)
    return field(2, 3) + b"".join(field(6, int(item)) for item in items)


def operation(kind: str, inputs: dict[str, list[str]], outputs: dict[str, list[str]], settings: str) -> bytes:
    encoded = field(3, kind)
    for number, ports in ((1, inputs), (2, outputs)):
        for port, names in ports.items():
            encoded += field(number, field(1, port) + b"".join(field(2, name) for name in names))
    for name, text in pairs(settings):
        encoded += field(4, field(1, name) + attribute_value(text))
    return field(4, encoded)


def variable(name: str, dtype: str, shape: tuple[int, ...]) -> bytes:
    tensor = field(1, TYPE_CODES[dtype]) + b"".join(field(2, size) for size in shape)
    return field(3, field(1, name) + field(2, field(1, TENSOR) + field(3, field(1, tensor))))


def pairs(text: str) -> list[list[str]]:
    return [word.split("=") for word in text.split()]


def numbers(text: str) -> list[int]:
    return [int(item) for item in text.split(",") if item]


def parse_input(text: str) -> Input:
    match = OPERAND.fullmatch(text)
    assert match, text
    dtype, sizes, elements, levels = match.groups()
    shape = numbers(sizes)
    source = np.array(elements.split(","), float) if elements else np.random.RandomState(0).random_sample(shape)
    offsets = [numbers(level) for level in levels.split("@")] if levels else []
    return Input(np.resize(source, shape).astype(dtype), offsets)


def program(question: str, results: list[list[str]], fed: list[Input]) -> bytes:
    operands, settings = question.split("|")
    kind, _, operands = operands.partition(" ")
    block = field(1, 0) + field(2, -1)
    for name, code in (("feed", FEED_LIST), ("fetch", FETCH_LIST)):
        block += field(3, field(1, name) + field(2, field(1, code)) + field(3, 1))

    inputs: dict[str, list[str]] = {}
    for port, text in pairs(operands):
        names = inputs.setdefault(port, [])
        if text:
            fed.append(parse_input(text))
            names.append(f"in{len(fed)}")
            block += variable(names[-1], fed[-1].array.dtype.name, fed[-1].array.shape)
            block += operation("feed", {"X": ["feed"]}, {"Out": names[-1:]}, f"col={len(fed) - 1}")

    outputs: dict[str, list[str]] = {}
    fetched = []
    for index, (port, text) in enumerate(results):
        outputs.setdefault(port, []).append(f"out{index}")
        # The declared type steers the choice of a kernel.
        block += variable(f"out{index}", text.partition("[")[0].strip("-") or "float32", ())
        if text != "-":
            fetched.append(f"out{index}")
    block += operation(kind, inputs, outputs, settings)
    for column, name in enumerate(fetched):
        block += operation("fetch", {"X": [name]}, {"Out": ["fetch"]}, f"col={column}")
    return field(1, block)


def described(tensor: lite.Tensor, before: str, has_type: bool) -> str:
    """The tensor's type, with the marks that were on its sizes before."""
    marked = [axis for axis, size in enumerate(before.partition("[")[2].split(",")) if "?" in size]
    sizes = [f"{size}?" if axis in marked else str(size) for axis, size in enumerate(tensor.shape())]
    dtype = PRECISIONS[tensor.precision().name] if has_type else ""
    return f"{dtype}[{','.join(sizes)}]"


def answer(line: str, pipe: Connection) -> None:
    oracle, _, case = line.partition(" ")
    question, answers = case.split(" > ")
    results = pairs(answers)
    fed: list[Input] = []
    targets = [lite.TargetType.X86, lite.TargetType.Host] if oracle == "run" else [lite.TargetType.ARM]
    precisions = [lite.PrecisionType.FP32, lite.PrecisionType.INT32, lite.PrecisionType.INT64]
    if oracle == "infer":
        precisions.append(lite.PrecisionType.INT8)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "__model__").write_bytes(program(question, results, fed))
        config = lite.CxxConfig()
        config.set_model_dir(folder)
        config.set_valid_places([lite.Place(target, precision) for target in targets for precision in precisions])
        predictor = lite.create_paddle_predictor(config)
    for column, given in enumerate(fed):
        predictor.get_input(column).from_numpy(given.array)
        if given.offsets:
            predictor.get_input(column).set_lod(given.offsets)
    predictor.run()
    for column, result in enumerate(result for result in results if result[1] != "-"):
        result[1] = described(predictor.get_output(column), result[1], oracle == "run")
    pipe.send(f"{oracle} {question} > {' '.join('='.join(result) for result in results)}")


def answered(line: str) -> str | None:
    """Paddle Lite aborts on what it refuses, so each case has a process of its own."""
    if not line.startswith(("run ", "infer ")):
        return line
    reader, writer = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.Process(target=answer, args=(line, writer))
    child.start()
    child.join()
    return reader.recv() if reader.poll() else None


def main() -> int:
    failures = 0
    for path in sorted(CASES.glob("*.txt")):
        lines = []
        for line in path.read_text().splitlines():
            new_line = answered(line)
            if new_line is None:
                failures += 1
                print(f"refused: {line}", file=sys.stderr)
            lines.append(new_line or line)
        path.write_text("\n".join(lines) + "\n")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
