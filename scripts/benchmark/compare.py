"""Time the program beside its peers, and print the tables of docs/performance.md.

Usage: compare.py PROGRAM FOLDER [--runs N] [MODEL ...]

FOLDER is laid out as by models.py. Each further MODEL has an edit of its first axis and its drawing timed.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parent.parent))
from explorer import Explorer

ENSEMBLES = ["xgboost-binary-500x8", "lightgbm-regressor-1000x63", "random-forest-3class-100x16"]
CHANGED_MARK = re.compile(r"^.[ !]\*", re.MULTILINE)


class Run(NamedTuple):
    seconds: float
    megabytes: float

    def cells(self) -> list[str]:
        return [duration(self.seconds), f"{self.megabytes:.0f} MB"]


class Edit(NamedTuple):
    """The seconds from the key to the first screen that marks a changed shape, and to the last screen."""

    shown: float
    still: float


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{int(seconds < 0.01)}f} ms"


def title_of(model: Path) -> str:
    return model.resolve().parent.name if model.stem == "model" else model.stem


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(*titles: str) -> None:
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


def megabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def peer(*arguments: object) -> Run:
    command = [sys.executable, str(Path(__file__).with_name("peers.py")), *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        seconds = float(process.stdout.read())
        return Run(seconds, megabytes(os.wait4(process.pid, 0)[2]))


class Benchmark:
    def __init__(self, program: str, folder: Path, runs: int) -> None:
        self.program, self.folder, self.runs = program, folder, runs
        self.scratch = ["-o", folder / "written.onnx", "--force"]

    def model(self, name: str) -> Path:
        return self.folder / name / "model.onnx"

    def once(self, *arguments: object) -> Run:
        start = time.perf_counter()
        process = subprocess.Popen([self.program, *map(str, arguments)], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"{arguments} failed")
        return Run(time.perf_counter() - start, megabytes(usage))

    def race(self, title: str, ours: list[object], name: str, theirs: list[object]) -> None:
        """The two take turns, so that a busy spell of the machine hits both."""
        turns = [(self.once(*ours), peer(*theirs)) for _ in range(self.runs)]
        run, other = min(run for run, _ in turns), min(other for _, other in turns)
        row(title, *run.cells(), name, *other.cells(), f"{other.seconds / run.seconds:.1f}")

    def against_peers(self) -> None:
        table("Work", "Time", "Memory", "Peer", "Its time", "Its memory", "Times faster")
        for name in ("heavy-raw", "heavy-typed", "wide-100k"):
            self.race(f"`info`, {name}", ["info", self.model(name)], "`onnx.load`", ["load", self.model(name)])
        run = min(self.once("info", self.model("heavy-external")) for _ in range(self.runs))
        row("`info`, heavy-external", *run.cells(), "", "", "", "")
        run = min(self.once("info", self.model("heavy-typed").with_suffix(".ort")) for _ in range(self.runs))
        row("`info`, heavy-typed as `.ort`", *run.cells(), "", "", "", "")
        wide = self.model("wide-100k")
        self.race("`values`, wide-100k", ["values", wide], "`onnx.shape_inference`", ["infer", wide])
        heavy = self.model("heavy-raw")
        self.race("`check`, heavy-raw", ["check", heavy], "reading the file", ["read", heavy])
        minilm = self.model("minilm")
        both = [minilm, minilm.with_name("model_quantized.onnx"), "--inputs", minilm.with_name("inputs.npz")]
        self.race("`compare`, MiniLM at 8x128", ["compare", *both], "onnxruntime, all outputs", ["compare", minilm])
        both[-1] = minilm.with_name("samples")
        name = "two sessions, then all outputs once"
        self.race("`compare`, MiniLM on 32 samples of 1x128", ["compare", *both], name, ["samples", minilm])
        self.race("`simplify`, MiniLM", ["simplify", minilm, *self.scratch], "onnxslim", ["slim", minilm])
        run = min(self.once("simplify", self.model("heavy-folded"), *self.scratch) for _ in range(self.runs))
        row("`simplify`, heavy-folded", *run.cells(), "", "", "", "")
        checkpoint = minilm.with_name("model.safetensors")
        run = min(self.once("diff", minilm, checkpoint, "--ignore", "absent") for _ in range(self.runs))
        row("`diff`, MiniLM and its checkpoint", *run.cells(), "", "", "", "")
        for name in ENSEMBLES:
            for threads in (1, 2):
                model = self.model(name)
                ours: list[object] = ["predict", model, model.with_name("input.csv"), "--threads", threads]
                self.race(
                    f"`predict --threads {threads}`, {name}", ours, "pandas, onnxruntime", ["predict", model, threads]
                )

    def converting(self) -> None:
        table("`convert`", "Time", "Memory", "Peer", "Its time", "Its memory", "Times faster")
        minilm = self.model("minilm")
        peers = {"float16": "`convert_float_to_float16`", "int8": "`quantize_dynamic`"}
        for scheme in ("float16", "int8", "int8-weights", "int4-weights"):
            ours: list[object] = ["convert", minilm, "--to", scheme, *self.scratch]
            self.race(f"MiniLM to {scheme}", ours, peers.get(scheme, "`MatMulNBitsQuantizer`"), [scheme, minilm])
        for scheme in ("float16", "int8", "int4-weights"):
            run = self.once("convert", self.model("heavy-folded"), "--to", scheme, *self.scratch)
            row(f"heavy-folded to {scheme}", *run.cells(), "", "", "", "")

    def retargeting(self) -> None:
        table("`save`, MiniLM", "Time", "Times that of a plain `save`")
        minilm, given = self.model("minilm"), self.folder / "given.onnx"
        # Each edit comes after what gives it work to do.
        for before, edit in [
            ("save", "--opset 21"),
            ("save --opset 24", "--for onnxruntime-cpu@1.17"),
            ("simplify --axis batch_size=1", "--free-batch samples"),
        ]:
            self.once(*before.split(), minilm, "-o", given, "--force")
            saves = [["save", given, *words, *self.scratch] for words in ([], edit.split())]
            turns = [[self.once(*save) for save in saves] for _ in range(self.runs)]
            plain, edited = (min(runs).seconds for runs in zip(*turns, strict=True))
            row(f"`{edit}`", duration(edited), f"{edited / plain:.1f}")

    def profiling(self) -> None:
        table("`profile`", "Whole command", "Median that it gives", "That of a Python loop")
        model = self.model("minilm")
        arguments = ["profile", str(model), "--inputs", str(model.with_name("samples")), "--json"]
        turns = [(subprocess.check_output([self.program, *arguments]), peer("loop", model)) for _ in range(self.runs)]
        ours = median(json.loads(text)["models"][0]["latency_ms"]["median"] for text, _ in turns)
        theirs = median(run.seconds for _, run in turns)
        whole = min(self.once(*arguments) for _ in range(self.runs))
        row("MiniLM at 1x128", duration(whole.seconds), f"{ours:.1f} ms", f"{1000 * theirs:.1f} ms")

    def growth(self) -> None:
        table("Command", "wide-100k", "wide-1m", "Growth in time", "In memory")
        for command in ("info", "values", "tree", "check", "cost", "diff", "simplify"):
            options = self.scratch if command == "simplify" else []
            paths = [[self.model(name)] * (1 + (command == "diff")) for name in ("wide-100k", "wide-1m")]
            turns = [[self.once(command, *models, *options) for models in paths] for _ in range(self.runs)]
            small, large = (min(runs) for runs in zip(*turns, strict=True))
            figures = [f"{duration(run.seconds)}, {run.megabytes:.0f} MB" for run in (small, large)]
            row(
                f"`{command}`",
                *figures,
                f"{large.seconds / small.seconds:.1f}",
                f"{large.megabytes / small.megabytes:.1f}",
            )

    def structure(self) -> None:
        table("`tree`", "With names", "Without")
        models = [self.model(name) for name in ("wide-100k", "wide-100k-nameless")]
        turns = [[self.once("tree", model) for model in models] for _ in range(self.runs)]
        row("wide-100k", *(duration(min(runs).seconds) for runs in zip(*turns, strict=True)))

    def open(self, model: Path) -> Explorer:
        return Explorer([self.program, str(model)], 120, 40)

    def axis_edit(self, model: Path) -> Edit:
        """Each time is the first edit after opening."""
        edits = []
        for _ in range(self.runs):
            with self.open(model) as explorer:
                list(explorer.frames(quiet=1))
                list(explorer.frames("a"))
                frames = list(explorer.frames("7", 1))
                marked = next(delay for delay, screen in frames if CHANGED_MARK.search(screen))
                edits.append(Edit(marked, frames[-1][0]))
        return Edit(median(edit.shown for edit in edits), median(edit.still for edit in edits))

    def opening(self, name: str, quiet: float) -> None:
        """The last frame brings the headline and the count of problems."""
        turns = []
        for _ in range(self.runs):
            with self.open(self.model(name)) as explorer:
                frames = [(delay, screen) for delay, screen in explorer.frames(quiet=quiet) if screen.strip()]
                shapes, costs = (next(delay for delay, screen in frames if word in screen) for word in ("f32", "MACs"))
                turns.append((frames[0][0], shapes, costs, frames[-1][0]))
        times = "; ".join(duration(min(stage)) for stage in zip(*turns, strict=True))
        row(f"{name}: first frame; outline with shapes; costs; last frame", times)

    def keys(self, name: str, quiet: float) -> None:
        """`quiet` is longer than any job on this model takes."""
        self.opening(name, 3 * quiet)
        with self.open(self.model(name)) as explorer:
            list(explorer.frames(quiet=3 * quiet))
            moves = [min(explorer.frames(key, quiet))[0] for key in "jjjljl><[Gg.o.o2G3j4G1vjjkv/"]
            typed = [[delay for delay, _ in explorer.frames(key, 0.4)] for key in "12attnsoft"]
            moves += [delays[0] for delays in typed]
            row(f"{name}, a key: median; slowest", f"{duration(median(moves))}; {duration(max(moves))}")
            results = [delays[-1] for delays in typed]
            row(f"{name}, search results: median; slowest", f"{duration(median(results))}; {duration(max(results))}")

    def early_keys(self, name: str) -> None:
        """Types as soon as the outline shows, while the workers are still busy."""
        with self.open(self.model(name)) as explorer:
            while not any("nodes" in screen for _, screen in explorer.frames(quiet=0.02)):
                pass
            moves = [delay for key in "jk" * 15 for delay, _ in list(explorer.frames(key, 0.2))[:1]]
            row(
                f"{name}, a key in the first seconds: median; slowest",
                f"{duration(median(moves))}; {duration(max(moves))}",
            )
        with self.open(self.model(name)) as explorer:
            list(explorer.frames(quiet=4))
            list(explorer.frames("/", 0.2))
            row(f"{name}, the first search", duration(max(explorer.frames("a", 1))[0]))

    def drawing(self, model: Path) -> None:
        """From the key that unfolds everything to the last frame after it, and then the keys in that drawing."""
        layouts, moves = [], []
        for _ in range(self.runs):
            with self.open(model) as explorer:
                list(explorer.frames(quiet=1))
                list(explorer.frames("v", 0.5))
                layouts.append(max(explorer.frames("*", 1))[0])
                moves += [min(explorer.frames(key, 0.1))[0] for key in "jjjjjjjjkGkkk\x15gJ"]
        row(
            f"Drawing all of {title_of(model)}; the slowest key in it",
            f"{duration(min(layouts))}; {duration(max(moves))}",
        )

    def explorer(self, others: list[Path]) -> None:
        table("In the explorer", "Time")
        with self.open(self.model("wide-1m")) as explorer:
            time.sleep(0.3)
            start = time.perf_counter()
            os.write(explorer.terminal, b"q")
            explorer.process.wait()
            row("Quitting while wide-1m loads", duration(time.perf_counter() - start))
        self.keys("wide-100k", 0.4)
        self.keys("wide-1m", 1.5)
        self.early_keys("wide-1m")
        with self.open(self.model("wide-100k")) as explorer:
            list(explorer.frames(quiet=2))
            before = processor_seconds(explorer.process.pid)
            drawn = len(list(explorer.frames(quiet=5)))
            row(
                "Idle for 5 s: frames; processor time",
                f"{drawn}; {duration(processor_seconds(explorer.process.pid) - before)}",
            )
        ours = self.axis_edit(self.model("wide-100k"))
        row("wide-100k, an axis edit: shapes shown; screen still", f"{duration(ours.shown)}; {duration(ours.still)}")
        for model in others:
            row(f"An axis edit, {title_of(model)}", duration(self.axis_edit(model).shown))
        for model in [self.model("wide-10k"), *others]:
            self.drawing(model)


def processor_seconds(pid: int) -> float:
    """Only Linux tells, and elsewhere this is 0."""
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}").glob("task/*/schedstat")) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", type=Path, nargs="*")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_intermixed_args()
    benchmark = Benchmark(arguments.program, arguments.folder, arguments.runs)
    benchmark.against_peers()
    benchmark.converting()
    benchmark.retargeting()
    benchmark.profiling()
    benchmark.growth()
    benchmark.structure()
    benchmark.explorer(arguments.models)


if __name__ == "__main__":
    main()
