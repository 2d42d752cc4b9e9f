"""Reads the models in scripts/fixtures/, which are written in ONNX's text syntax."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import onnx

SCRIPTS = Path(__file__).resolve().parent
FIXTURES = SCRIPTS.parent / "tests" / "fixtures"


@dataclass
class ModelText:
    name: str
    text: str

    def model(self) -> onnx.ModelProto:
        """A graph that lists no outputs returns every value that no node reads."""
        model = onnx.parser.parse_model(self.text)
        graph = model.graph
        if not graph.output:
            read = {name for node in graph.node for name in node.input}
            graph.output.extend(onnx.ValueInfoProto(name=name) for name in computed(model) if name not in read)
        return model

    def setting(self, key: str) -> list[str]:
        """The words of every comment of the form `# key: words`."""
        return " ".join(re.findall(rf"# {key}: (.*)", self.text)).split()


def computed(model: onnx.ModelProto) -> list[str]:
    """The values that the nodes of the main graph write."""
    return [name for node in model.graph.node for name in node.output if name]


def model_texts(folder: str) -> Iterator[ModelText]:
    for path in sorted((SCRIPTS / "fixtures" / folder).glob("*.onnxtxt")):
        yield ModelText(path.stem, path.read_text(encoding="utf-8"))
