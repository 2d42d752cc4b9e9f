#!/usr/bin/env python3
"""Check what `extract` and `save` write against onnx's checker and onnxruntime.

Usage: check_writing.py PROGRAM MODEL [--cuts N] INPUT=DIMS[:FILL]...

It saves the model in each way, then extracts N random parts of every graph that runs on those inputs. Each file must pass
the full check and give the original's numbers. For a subgraph of an If, these come from a copy of the model in which each
If is replaced by the branch that it takes.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from check_shapes import feeds_for

Arrays = dict[str, Any]


def run(model: onnx.ModelProto | Path, feeds: Arrays) -> Arrays:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model if isinstance(model, Path) else model.SerializeToString(), options)
    results = session.run(None, {port.name: feeds[port.name] for port in session.get_inputs()})
    return {port.name: result for port, result in zip(session.get_outputs(), results, strict=True)}


def every_value(model: onnx.ModelProto, feeds: Arrays) -> tuple[Arrays, list[list[str]]]:
    """The values that are computed, and the names in each graph that runs. It inlines the model's Ifs."""
    graph = model.graph
    graphs = [[name for node in graph.node if node.op_type != "Constant" for name in node.output if name]]
    while True:
        del graph.output[:]
        graph.output.extend(onnx.ValueInfoProto(name=name) for node in graph.node for name in node.output if name)
        values = feeds | run(model, feeds)
        if all(node.op_type != "If" for node in graph.node):
            return values, [names for names in graphs if names]
        nodes: list[onnx.NodeProto] = []
        for node in graph.node:
            if node.op_type != "If":
                nodes.append(node)
                continue
            taken = "then_branch" if values[node.input[0]].item() else "else_branch"
            branch = next(attribute.g for attribute in node.attribute if attribute.name == taken)
            graphs.append(
                [name for inner in branch.node if inner.op_type != "Constant" for name in inner.output if name]
            )
            graph.initializer.extend(branch.initializer)
            nodes.extend(branch.node)
            results = zip(branch.output, node.output, strict=True)
            nodes.extend(onnx.helper.make_node("Identity", [inner.name], [outer]) for inner, outer in results)
        copies = [onnx.NodeProto.FromString(node.SerializeToString()) for node in nodes]
        del graph.node[:]
        graph.node.extend(copies)


def verdict(command: list[str], path: Path, values: Arrays) -> str:
    done = subprocess.run([*command, "-o", str(path), "--force", "--json"], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        return (
            "no such cut"
            if re.search("no output is computed from|defined twice", done.stderr)
            else f"FAILED {done.stderr}"
        )
    lacks_rank = any("the rank of" in note for note in json.loads(done.stdout)["notes"])
    try:
        if not lacks_rank:
            onnx.checker.check_model(path, full_check=True)
        for name, result in run(path, values).items():
            np.testing.assert_allclose(result, values[name], rtol=1e-5, atol=1e-6, err_msg=name)
    except Exception as error:  # noqa: BLE001 - onnxruntime's errors share no other base
        return f"FAILED {str(error)[:400]}"
    return "equal, rank unknown" if lacks_rank else "equal and valid"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("model")
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--cuts", type=int, default=20)
    arguments = parser.parse_args()
    model = onnx.load(arguments.model)
    feeds = feeds_for(model, arguments.inputs)
    values, graphs = every_value(model, feeds)
    fixed = [f"--shape={name}={list(array.shape)}" for name, array in feeds.items()]

    jobs = [
        ["save", *options] for options in ([], fixed, ["--all-shapes"], [*fixed, "--all-shapes"], ["--external-data"])
    ]
    chance = random.Random(1)
    for names in graphs:
        for _ in range(min(arguments.cuts, len(names))):
            end = chance.randrange(len(names))
            starts = (
                [f"--from={names[chance.randrange(max(0, end - 30), end)]}"] if end and chance.random() < 0.7 else []
            )
            jobs.extend(["extract", *starts, f"--to={names[end]}", *options] for options in ([], fixed))

    counts: dict[str, int] = {}
    with tempfile.TemporaryDirectory() as folder:
        for verb, *options in jobs:
            outcome = verdict([arguments.program, verb, arguments.model, *options], Path(folder) / "out.onnx", values)
            if outcome.startswith("FAILED"):
                print(verb, *options, outcome)
            key = f"{verb}{', fixed sizes' * (fixed[0] in options)}: {outcome.split(' ')[0] if 'FAILED' in outcome else outcome}"
            counts[key] = counts.get(key, 0) + 1
    for key, count in sorted(counts.items()):
        print(f"{count:5} {key}")
    sys.exit(any("FAILED" in key for key in counts))


if __name__ == "__main__":
    main()
