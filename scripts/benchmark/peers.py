"""Print the seconds that a peer takes for one job, without the interpreter's start and the imports.

Usage: peers.py load|infer|read|predict|compare|samples|loop|slim|SCHEME MODEL [THREADS]
"""

from __future__ import annotations

import contextlib
import io
import logging
import os
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import onnxslim
import pandas as pd
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.float16 import convert_float_to_float16


def read(path: Path) -> None:
    buffer = bytearray(1 << 17)
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass


def predict(path: Path, threads: int) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    session = onnxruntime.InferenceSession(path, options)
    rows = np.ascontiguousarray(pd.read_csv(path.with_name("input.csv"), dtype=np.float32))
    outputs = session.run(None, {session.get_inputs()[0].name: rows})
    pd.concat(map(pd.DataFrame, outputs), axis=1).to_csv(os.devnull, index=False)


def activations(path: Path, feed: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    model = onnx.load(path)
    outputs = {output.name for output in model.graph.output}
    names = [name for node in model.graph.node for name in node.output if name and name not in outputs]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return dict(zip((output.name for output in session.get_outputs()), session.run(None, feed), strict=True))


def samples(path: Path) -> None:
    """Both default sessions on each sample, and both models with all outputs on one."""
    sessions = [onnxruntime.InferenceSession(model) for model in (path, path.with_name("model_quantized.onnx"))]
    for file in sorted(path.with_name("samples").iterdir()):
        exact, rounded = (session.run(None, dict(np.load(file)))[0] for session in sessions)
        np.linalg.norm(exact - rounded)
    compare(path, file)


def compare(path: Path, inputs: Path) -> dict[str, float]:
    """The signal-to-noise ratio of each float value that the quantised file beside `path` has too."""
    feed = dict(np.load(inputs))
    exact, rounded = activations(path, feed), activations(path.with_name("model_quantized.onnx"), feed)
    return {
        name: 20 * np.log10(np.linalg.norm(value) / np.linalg.norm(value - rounded[name]))
        for name, value in exact.items()
        if name in rounded and value.dtype == rounded[name].dtype == np.float32 and value.shape == rounded[name].shape
    }


def loop(path: Path) -> float:
    """The median seconds of a default session's runs on the first sample."""
    session = onnxruntime.InferenceSession(path)
    feed = dict(np.load(min(path.with_name("samples").iterdir())))
    times = timeit.repeat(lambda: session.run(None, feed), number=1, repeat=120)
    return float(np.median(times[20:]))


def in_blocks(path: Path, bits: int) -> None:
    # Ours converts the embeddings too, which the peer can do only to 4 bits.
    operators = ("MatMul", "Gather") if bits == 4 else ("MatMul",)
    quantiser = MatMulNBitsQuantizer(onnx.load(path), bits=bits, block_size=32, op_types_to_quantize=operators)
    quantiser.process()
    onnx.save(quantiser.model.model, path.with_name("converted.onnx"))


def main(job: str, path: Path, threads: int) -> None:
    converted = path.with_name("converted.onnx")
    jobs: dict[str, Callable[[], object]] = {
        "load": lambda: onnx.load(path),
        "infer": lambda: onnx.shape_inference.infer_shapes(onnx.load(path), data_prop=True),
        "read": lambda: read(path),
        "predict": lambda: predict(path, threads),
        "compare": lambda: compare(path, path.with_name("inputs.npz")),
        "samples": lambda: samples(path),
        "loop": lambda: loop(path),
        "slim": lambda: onnxslim.slim(str(path), str(path.with_name("slimmed.onnx"))),
        "float16": lambda: onnx.save(convert_float_to_float16(onnx.load(path), keep_io_types=True), converted),
        "int8": lambda: quantization.quantize_dynamic(
            path, converted, per_channel=True, weight_type=quantization.QuantType.QUInt8
        ),
        "int8-weights": lambda: in_blocks(path, 8),
        "int4-weights": lambda: in_blocks(path, 4),
    }
    logging.disable(logging.WARNING)
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        result = jobs[job]()
    print(result if job == "loop" else time.perf_counter() - start)
    del result


if __name__ == "__main__":
    np.seterr(all="ignore")
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 1)
