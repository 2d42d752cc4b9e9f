"""Print the seconds that a peer takes for one job, without the interpreter's start and the imports.

Usage: peers.py load|infer|read|predict MODEL [THREADS]
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd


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


def main(job: str, path: Path, threads: int) -> None:
    model = onnx.load(path) if job == "infer" else onnx.ModelProto()
    jobs: dict[str, Callable[[], object]] = {
        "load": lambda: onnx.load(path),
        "infer": lambda: onnx.shape_inference.infer_shapes(model, data_prop=True),
        "read": lambda: read(path),
        "predict": lambda: predict(path, threads),
    }
    start = time.perf_counter()
    result = jobs[job]()
    print(time.perf_counter() - start)
    del result


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 1)
