#!/usr/bin/env python3
"""Print, as JSON, what the CPU provider of the installed onnxruntime loads. make_kernels.py runs it in each release.

Registered kernels are copied. Where an operator may be expanded into a function's body instead, each combination of
types is tried in a session of one node, which is simpler than expanding the bodies here, and exact.
"""

from __future__ import annotations

import itertools
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import onnx
import onnxruntime
from onnx import helper
from onnxruntime.capi import _pybind_state as runtime
from schemas import CODES, RUNTIME, STANDARD, Key, type_set

Kernel = dict[str, frozenset[str]]

DOMAINS = ["", "ai.onnx.ml", "com.microsoft", "com.microsoft.nchwc", "com.ms.internal.nhwc"]
OPEN_END = 2**31 - 1
FLOAT, HALF, DOUBLE = "tensor(float)", "tensor(float16)", "tensor(double)"
# Python does not show that these have bodies.
HIDDEN_BODIES = {("com.microsoft", name) for name in ("FastGelu", "Gelu", "QuickGelu")}
# These load on float64, and then fail on every run.
NOT_ON_DOUBLE = {"GRU", "LSTM"}
# These need no kernel: one becomes an initializer, and the other a Loop.
ALWAYS = {"Constant", "SequenceMap"}
# Optional inputs that decide what loads. Without its bounds, Clip's body is an Identity, which takes any type.
TRIED = {("Attention", "attn_mask"), ("Clip", "min"), ("Clip", "max")}
# What a sample needs to be valid, where inputs of unknown shape and no attributes do not do.
ATTRIBUTES: dict[str, dict[str, Any]] = {
    "DepthToSpace": {"blocksize": 2},
    # The other form needs Erf, which src/ops/limits.rs takes care of.
    "Gelu": {"approximate": "tanh"},
    "SpaceToDepth": {"blocksize": 2},
    "GroupNormalization": {"num_groups": 2},
    "LinearAttention": {"q_num_heads": 2, "kv_num_heads": 2, "update_rule": "linear"},
}
SHAPES: dict[str, list[list[int]]] = {
    "AffineGrid": [[1, 2, 3], [4]],
    "Attention": [[1, 2, 3, 4]] * 3 + [[3, 3]],
    "CausalConvWithState": [[1, 4, 6], [4, 1, 3]],
    "GroupNormalization": [[1, 4, 2, 2], [4], [4]],
    "LayerNormalization": [[2, 4], [4]],
    "LinearAttention": [[1, 3, 8]] * 3,
    "NegativeLogLikelihoodLoss": [[2, 4], [2]],
    "RMSNormalization": [[2, 4], [4]],
    "RotaryEmbedding": [[1, 2, 3, 4], [1, 3, 2], [1, 3, 2]],
    "SoftmaxCrossEntropyLoss": [[2, 4], [2]],
}


def registered(key: Key, kernels: list[Any]) -> Iterator[Kernel]:
    schema = RUNTIME[key]
    parameters = {port.typeStr for port in [*schema.inputs, *schema.outputs]}
    for kernel in kernels:
        first, last = kernel.version_range
        if first == key.since or first <= key.since <= last < OPEN_END:
            found = {name: frozenset(types) for name, types in kernel.type_constraints.items() if name in parameters}
            if not (key.name in NOT_ON_DOUBLE and found["T"] == {DOUBLE}):
                # onnxruntime puts casts around a node that has a kernel only for float32.
                yield {
                    name: (types | {HALF} if FLOAT in types else types)
                    - ({DOUBLE} if key.name in NOT_ON_DOUBLE else set())
                    for name, types in found.items()
                }


def sample_ports(key: Key) -> list[Any]:
    return [port for port in RUNTIME[key].inputs if port.option.name != "Optional" or (key.name, port.name) in TRIED]


def loads(key: Key, opset: int, types: dict[str, str]) -> bool:
    ports = sample_ports(key)
    shapes = itertools.chain(SHAPES.get(key.name, []), itertools.repeat(None))
    inputs = [
        helper.make_tensor_value_info(f"x{at}", CODES[types[port.typeStr][len("tensor(") : -1]], shape)
        for at, (port, shape) in enumerate(zip(ports, shapes, strict=False))
    ]
    attributes = {
        name: value for name, value in ATTRIBUTES.get(key.name, {}).items() if name in RUNTIME[key].attributes
    }
    node = helper.make_node(key.name, [x.name for x in inputs], ["y"], domain=key.domain, **attributes)
    node.output.extend(f"y{at}" for at in range(1, RUNTIME[key].min_output))
    graph = helper.make_graph([node], "sample", inputs, [onnx.ValueInfoProto(name="y")])
    return accepts(graph, {"": 18, key.domain: opset}, ir_version=9)


def accepts(graph: onnx.GraphProto, opsets: dict[str, int], ir_version: int) -> bool:
    imports = [helper.make_opsetid(*entry) for entry in opsets.items()]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        onnxruntime.InferenceSession(
            helper.make_model(graph, opset_imports=imports, ir_version=ir_version).SerializeToString(), options
        )
    except Exception:  # noqa: BLE001 Its errors have no base class of their own.
        return False
    return True


def expanded(key: Key, opset: int, known: list[Kernel]) -> Iterator[Kernel]:
    """What loads although no registered kernel fits."""
    ports = sample_ports(key)
    choices = {port.typeStr: sorted(each for each in port.types if each.startswith("tensor")) for port in ports}
    *others, last = choices
    for chosen in itertools.product(*(choices[name] for name in others)):
        fixed = dict(zip(others, chosen, strict=True))
        trials = [fixed | {last: each} for each in choices[last]]
        is_new = (
            not any(all(each in kernel.get(name, [each]) for name, each in trial.items()) for kernel in known)
            for trial in trials
        )
        loading = frozenset(trial[last] for trial in itertools.compress(trials, is_new) if loads(key, opset, trial))
        if loading:
            yield {name: frozenset([each]) for name, each in fixed.items()} | {last: loading}


def merged(kernels: list[Kernel]) -> list[Kernel]:
    """Joins kernels that differ in one parameter only."""
    for name in sorted({name for kernel in kernels for name in kernel}):
        groups: dict[object, Kernel] = {}
        for kernel in kernels:
            rest = frozenset((other, None if other == name else types) for other, types in kernel.items())
            group = groups.setdefault(rest, dict(kernel))
            if name in kernel:
                group[name] |= kernel[name]
        kernels = list(groups.values())
    return kernels


def spelt(key: Key, opset: int, kernels: list[Any]) -> list[str]:
    if key.name in ALWAYS:
        return [""]
    known = list(registered(key, kernels))
    standard = STANDARD.get(key)
    if key[:2] in HIDDEN_BODIES or (standard and (standard.has_function or standard.has_context_dependent_function)):
        known += list(expanded(key, opset, known))
        usual = {
            port.typeStr: FLOAT if FLOAT in port.types else max(port.types, key="tensor(int64)".__eq__)
            for port in sample_ports(key)
        }
        if not loads(key, opset, usual):
            print(f"{key.name} does not load at {opset} on the usual types; see its sample", file=sys.stderr)
    return sorted("\t".join(f"{name}={type_set(each[name])}" for name in sorted(each)) for each in merged(known))


def newest_versions() -> tuple[int, dict[str, int]]:
    """The IR version, and the opset of each domain."""
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "sample", [x], [y])
    opsets = {
        domain: max(version for version in range(1, 64) if accepts(graph, {"": 18, domain: version}, ir_version=9))
        for domain in DOMAINS
    }
    return max(version for version in range(9, 64) if accepts(graph, {"": 18}, version)), opsets


def parts(schema: Any) -> list[str]:
    """What a node of this operator may have. onnxruntime's own operators gain more without a new version."""
    return [
        *(f"input {at}" for at in range(len(schema.inputs))),
        *(f"output {at}" for at in range(len(schema.outputs))),
        *(f"attribute {name}" for name in schema.attributes),
    ]


def main() -> None:
    onnxruntime.set_default_logger_severity(4)
    ir_version, newest = newest_versions()
    kernels = defaultdict(list)
    for kernel in runtime.get_all_opkernel_def():
        if kernel.provider == "CPUExecutionProvider":
            kernels[kernel.domain, kernel.op_name].append(kernel)
    rows: list[list[object]] = []
    for (domain, name), group in itertools.groupby(sorted(RUNTIME), lambda key: key[:2]):
        versions = list(group)
        for opset in range(versions[0].since, 1 + newest.get(domain, versions[-1].since)):
            key = max(key for key in versions if key.since <= opset)
            rows += [[domain, name, opset, line] for line in spelt(key, opset, kernels[domain, name])]
    own = {key.name: parts(schema) for key, schema in RUNTIME.items() if key.domain == "com.microsoft"}
    json.dump({"ir_version": ir_version, "opsets": newest, "kernels": rows, "parts": own}, sys.stdout)


if __name__ == "__main__":
    main()
