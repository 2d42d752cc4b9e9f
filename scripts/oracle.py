"""Asks onnxruntime whether it runs a model, in a child process: a bad model can crash it, or make it run for hours."""

from __future__ import annotations

import multiprocessing
from multiprocessing.connection import Connection
from typing import Any

import onnxruntime

DIED = "it crashes or hangs"
SECONDS = 3


def refusal(model: bytes, feed: dict[str, Any], level: onnxruntime.GraphOptimizationLevel) -> str | None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level, options.graph_optimization_level = 1, 4, level
    try:
        session = onnxruntime.InferenceSession(model, options, enable_fallback=False)
        session.run(None, feed)
    except Exception as error:  # noqa: BLE001 Its errors have no base class of their own.
        # The run is over by the time that Python finds it has no type for a result.
        return None if "No corresponding Numpy type" in str(error) else " ".join(str(error).split())
    return None


def serve(pipe: Connection, level: onnxruntime.GraphOptimizationLevel) -> None:
    onnxruntime.set_default_logger_severity(4)
    while True:
        model, feed = pipe.recv()
        pipe.send(refusal(model, feed, level))


class Oracle:
    def __init__(self, level: onnxruntime.GraphOptimizationLevel) -> None:
        self.level = level
        self.start()

    def start(self) -> None:
        self.pipe, other_end = multiprocessing.Pipe()
        self.child = multiprocessing.Process(target=serve, args=(other_end, self.level), daemon=True)
        self.child.start()
        other_end.close()

    def refusal(self, model: bytes, feed: dict[str, Any]) -> str | None:
        try:
            self.pipe.send((model, feed))
            if self.pipe.poll(SECONDS):
                answer: str | None = self.pipe.recv()
                return answer
        except (EOFError, ConnectionError):
            pass
        self.child.kill()
        self.start()
        return DIED
