#!/usr/bin/env python3
"""Compare `onnxtui predict` with onnxruntime on seeded random models of the operators around an ensemble.

Usage: check_operators.py PROGRAM [SEEDS]
"""

from __future__ import annotations

import json
import math
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from random_models import cases


def is_close(found: Any, truth: Any) -> bool:
    if isinstance(truth, list):
        return isinstance(found, list) and len(found) == len(truth) and all(map(is_close, found, truth))
    if isinstance(truth, dict):
        return found.keys() == truth.keys() and all(is_close(found[key], truth[key]) for key in truth)
    if isinstance(truth, float) and isinstance(found, int | float):
        return math.isclose(found, truth, rel_tol=1e-5, abs_tol=1e-5)
    return bool(found == truth)


def main() -> int:
    program = sys.argv[1]
    compared = 0
    wrong: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        stem = Path(folder) / "case"
        for seed in range(int(sys.argv[2]) if len(sys.argv) > 2 else 50):
            for name, case in cases(seed).items():
                case.write(stem)
                command = [program, "predict", f"{stem}.onnx", f"{stem}.csv", "--json"]
                done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
                if done.returncode:
                    sys.exit(f"{name}, seed {seed}: {done.stderr}")
                rows = map(json.loads, done.stdout.splitlines())
                for feed, found, truth in zip(case.feeds, rows, case.answers(), strict=True):
                    compared += len(truth)
                    for value in (value for value in truth if not is_close(found[value], truth[value])):
                        if not wrong[value]:
                            print(f"{name}, seed {seed}: {value} is {found[value]}, not {truth[value]}, for {feed}")
                        wrong[value] += 1
    print(f"{compared - wrong.total()} of {compared} results agree")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
