#!/usr/bin/env python3
"""Write what each release of onnxruntime loads on the CPU, from the releases themselves.

Usage: make_kernels.py FOLDER

Each release is installed in FOLDER, unless it is there already. In the tables, a release goes by its minor version.

- releases.tsv has the release, its newest IR version, and `domain=opset` for the newest opsets.
- kernels.tsv has the domain, the operator, the first and last opset, the first and last release, then
  `parameter=types` for each type parameter that is limited. A node loads if one line fits it. Types are spelt as in
  operators.tsv.
- additions.tsv has an operator of com.microsoft, a port or an attribute that it gained, and the first release with it.
"""

from __future__ import annotations

import itertools
import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from schemas import write_table

RELEASES = range(17, 33)
FIRST_WITH_NUMPY_2 = 19


def environment(folder: Path, release: int) -> dict[str, str]:
    """The variables under which Python imports this release."""
    packages = {f"1.{release}": [f"onnxruntime==1.{release}.*"]}
    if release < FIRST_WITH_NUMPY_2:
        packages["numpy-1"] = ["numpy<2", "ml_dtypes<0.6"]
    for name, wanted in packages.items():
        if not (folder / name).exists():
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
            subprocess.run([*pip, "--target", str(folder / name), *wanted], check=True)
    path = os.pathsep.join(str(folder / name) for name in packages)
    return os.environ | {"PYTHONPATH": path, "ORT_DISABLE_TELEMETRY": "1"}


def probed(folder: Path, release: int) -> Any:
    saved = folder / f"1.{release}.json"
    if not saved.exists():
        command = [sys.executable, str(Path(__file__).with_name("probe_release.py"))]
        saved.write_bytes(subprocess.check_output(command, env=environment(folder, release)))
    return json.loads(saved.read_bytes())


def runs(numbers: Iterable[int]) -> Iterator[tuple[int, int]]:
    """The first and last of each stretch without a gap."""
    for _, run in itertools.groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
        members = [number for _, number in run]
        yield members[0], members[-1]


def kernel_rows(found: dict[int, Any]) -> list[tuple[Any, ...]]:
    newest = found[RELEASES[-1]]["opsets"]
    releases = defaultdict(list)
    for release, facts in found.items():
        opsets = defaultdict(list)
        for domain, name, opset, line in facts["kernels"]:
            opsets[domain, name, line].append(opset)
        for (domain, name, line), versions in opsets.items():
            for first, last in runs(versions):
                # A later opset is refused for itself, so the kernel can share a line with those of later releases.
                end = newest[domain] if last == facts["opsets"].get(domain) else last
                releases[domain, name, first, end, line].append(release)
    return sorted(
        (*key, *run, *filter(None, [line])) for (*key, line), members in releases.items() for run in runs(members)
    )


def addition_rows(found: dict[int, Any]) -> Iterator[tuple[str, str, int]]:
    for name, parts in sorted(found[RELEASES[-1]]["parts"].items()):
        for part in sorted(parts):
            lacking = [release for release, facts in found.items() if part not in facts["parts"].get(name, [part])]
            if lacking:
                yield name, part, max(lacking) + 1


def main() -> None:
    found = {release: probed(Path(sys.argv[1]).resolve(), release) for release in RELEASES}
    versions = (
        [release, facts["ir_version"], *(f"{domain}={opset}" for domain, opset in facts["opsets"].items())]
        for release, facts in found.items()
    )
    write_table("releases.tsv", versions)
    write_table("kernels.tsv", kernel_rows(found))
    write_table("additions.tsv", addition_rows(found))


if __name__ == "__main__":
    main()
