#!/usr/bin/env python3
"""Render the explorer's screens to PNG, from the real program in a pseudo-terminal.

Usage: screenshots.py PROGRAM RESNET.onnx PHOTO     writes the README's pictures to docs/images
       screenshots.py PROGRAM OUT.png 120x35 dark|light KEYS ARGUMENT...

RESNET.onnx is timm's resnet18.a1_in1k as torch.onnx.export writes it, and PHOTO is scikit-image's chelsea.png. They need onnxruntime.
KEYS may hold escapes such as \\r, and a space in it waits for the screen. Needs the DejaVu Sans Mono font.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from pathlib import Path

import pyte
from explorer import Explorer
from PIL import Image, ImageDraw, ImageFont

CELL = (9, 18)
MARGIN = 8
NAMES = ["background", "default", "red", "green", "brown", "blue", "magenta", "cyan"]
# The terminal supplies the colours. These are close to the defaults of common ones.
PALETTES = {
    "dark": ["#1b1d23", "#d8dae0", "#ef6b73", "#8fca7a", "#e3bf72", "#66a9f2", "#c887e6", "#59c2cf"],
    "light": ["#ffffff", "#1f2328", "#cd3131", "#1a8a34", "#949800", "#0451a5", "#bc05bc", "#0598bc"],
}
PICTURES = {
    "drawing": (r"/layers.0/attention/Softmax\r v", ["assets/encoder.onnx"]),
    "graph": (r"/layers.0/norm2\r a7\x1b[B131 \x1b", ["assets/encoder.onnx"]),
    "predict": (r"\x10 \x1b[B\x1b[B", ["assets/iris.onnx", "--rows", "assets/iris.csv"]),
}
# These run a network on the photo. Each space waits while it works.
RUNS = {"feature-map": r"r       /act1/Relu\r 7 m++++++", "profile": "t          8"}
SIZES = {"drawing": "150x36", "feature-map": "130x38"}


class Screen(pyte.Screen):
    """pyte knows no faint text, so it is kept as blinking, which the program never uses."""

    def select_graphic_rendition(self, *attrs: int, **_: object) -> None:
        if attrs[:2] == (38, 5) and attrs[2] < 8:
            attrs = (30 + attrs[2], *attrs[3:])
        swapped = {2: [5], 22: [22, 25]}
        super().select_graphic_rendition(*(code for attr in attrs for code in swapped.get(attr, [attr])))


def faded(colour: str, background: str) -> str:
    pairs = zip(bytes.fromhex(colour[1:]), bytes.fromhex(background[1:]), strict=True)
    return "#" + bytes(round(0.6 * front + 0.4 * back) for front, back in pairs).hex()


def paint(screen: pyte.Screen, theme: str) -> Image.Image:
    colours = dict(zip(NAMES, PALETTES[theme], strict=True))
    fonts = [ImageFont.truetype(f"DejaVuSansMono{face}.ttf", 15) for face in ("", "-Bold")]
    size = (screen.columns * CELL[0] + 2 * MARGIN, screen.lines * CELL[1] + 2 * MARGIN)
    image = Image.new("RGB", size, colours["background"])
    pen = ImageDraw.Draw(image)
    for row in range(screen.lines):
        for column, cell in screen.buffer[row].items():
            x, y = MARGIN + column * CELL[0], MARGIN + row * CELL[1]
            front = colours.get(cell.fg, f"#{cell.fg}")
            if cell.bg != "default":
                pen.rectangle((x, y, x + CELL[0] - 1, y + CELL[1] - 1), colours.get(cell.bg, f"#{cell.bg}"))
            front = faded(front, colours["background"]) if cell.blink else front
            if cell.reverse:
                pen.rectangle((x, y, x + CELL[0] - 1, y + CELL[1] - 1), front)
                front = colours["background"]
            if cell.data == "▀":
                # The font's half block leaves gaps in a heat map.
                pen.rectangle((x, y, x + CELL[0] - 1, y + CELL[1] // 2 - 1), front)
            elif re.match("[\u2800-\u28ff]", cell.data):
                # The font has no Braille, which the curves are drawn with.
                for bit, (across, down) in enumerate([(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]):
                    if ord(cell.data) >> bit & 1:
                        pen.circle((x + 2 + 4.5 * across, y + 2 + 4.5 * down), 1, front)
            else:
                pen.text((x, y), cell.data, front, fonts[cell.bold])
            if cell.underscore:
                pen.line((x, y + CELL[1] - 2, x + CELL[0], y + CELL[1] - 2), front)
    return image


def shoot(program: str, path: str, size: str, theme: str, keys: str, arguments: Sequence[str]) -> None:
    columns, rows = map(int, size.split("x"))
    with Explorer([program, *arguments], columns, rows, Screen) as explorer:
        for burst in ["", *keys.encode().decode("unicode_escape").split(" ")]:
            list(explorer.frames(burst, quiet=0.7))
        paint(explorer.screen, theme).save(path, optimize=True)


if __name__ == "__main__":
    if sys.argv[4:]:
        shoot(sys.argv[1], sys.argv[2], sys.argv[3], sys.argv[4], sys.argv[5], sys.argv[6:])
    else:
        fed = [sys.argv[2], "--inputs", sys.argv[3], "--normalize", "imagenet"]
        for name, (keys, arguments) in (PICTURES | {name: (keys, fed) for name, keys in RUNS.items()}).items():
            shoot(
                sys.argv[1],
                str(Path("docs/images") / f"{name}.png"),
                SIZES.get(name, "120x26"),
                "dark",
                keys,
                arguments,
            )
