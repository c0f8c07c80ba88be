"""Draw a terminal's screen as a PNG, cell by cell.

tmux capture-pane -p -e -N | python -m contrib.screenshot OUT.png
python -m contrib.screenshot --demo OUT.png [--size 120x30] [--light]
"""

import argparse
import sys
import tempfile
from functools import cache

from PIL import Image, ImageColor, ImageDraw, ImageFont
from rich.cells import cell_len
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from tests.harness import DAD, Deck
from tests.terminal import DARK, LIGHT, Terminal

CELL, FONT_SIZE, MARGIN = (15, 30), 25, 24
ANSI = ("#3b4252", "#e5646e", "#6cb85c", "#d9a441", "#5c8ff0", "#c678dd", "#3fb3c4", "#c8ccd4")
BLOCKS = {
    "█": (0, 0, 1, 1),
    "▀": (0, 0, 1, 0.5),
    "▄": (0, 0.5, 1, 1),
    "▎": (0, 0, 0.25, 1),
    "▌": (0, 0, 0.5, 1),
}


@cache
def font(bold):
    return ImageFont.truetype("DejaVuSansMono-Bold.ttf" if bold else "DejaVuSansMono.ttf", FONT_SIZE)


def draw(ansi, path, colours=DARK):
    ink, paper = map(ImageColor.getrgb, colours)
    theme, console = TerminalTheme(paper, ink, [ImageColor.getrgb(colour) for colour in ANSI]), Console()
    lines = Text.from_ansi(ansi.removesuffix("\n")).split(allow_blank=True)
    size = max(line.cell_len for line in lines) * CELL[0] + 2 * MARGIN, len(lines) * CELL[1] + 2 * MARGIN
    image = Image.new("RGB", size, paper)
    pen = ImageDraw.Draw(image)
    for row, line in enumerate(lines):
        x, y = MARGIN, MARGIN + row * CELL[1]
        for text, style, _ in line.render(console):
            style = style or console.get_style("none")
            front = style.color.get_truecolor(theme) if style.color else ink
            back = style.bgcolor.get_truecolor(theme, foreground=False) if style.bgcolor else paper
            front, back = (back, front) if style.reverse else (front, back)
            front = tuple((a + b) // 2 for a, b in zip(front, back, strict=True)) if style.dim else front
            pen.rectangle((x, y, x + cell_len(text) * CELL[0], y + CELL[1] - 1), back)
            for character in text:
                if block := BLOCKS.get(character):
                    left, top, right, bottom = (part * CELL[at % 2] for at, part in enumerate(block))
                    pen.rectangle((x + left, y + top, x + right - 1, y + bottom - 1), front)
                else:
                    pen.text((x, y), character, front, font(style.bold))
                x += cell_len(character) * CELL[0]
    image.save(path, optimize=True)


def shoot(terminal, path):
    draw(terminal.ansi(), path, terminal.colours)


def shoot_demo(path, size, colours):
    with tempfile.TemporaryDirectory() as root:
        deck = Deck(root)
        terminal = Terminal(deck.env, deck.project, (DAD, "demo"), size, colours)
        try:
            terminal.see("orchestrator")
            terminal.press("2")
            terminal.see(
                "» Fix the fin", "◆ 1 needs you", "Bash(python -m unittest)", "Ran 2 tests", "Thinking"
            )
            shoot(terminal, path)
            terminal.press("Ctrl+d", "Ctrl+c", "Ctrl+c")
            terminal.see("[exit")
        finally:
            terminal.close()
            deck.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("path")
    parser.add_argument("--demo", action="store_true", help="run `dad demo`, and not read stdin")
    parser.add_argument("--size", default="120x30", help="the demo's columns and rows")
    parser.add_argument("--light", action="store_true")
    given = parser.parse_args()
    if given.demo:
        shoot_demo(given.path, tuple(map(int, given.size.split("x"))), LIGHT if given.light else DARK)
    else:
        draw(sys.stdin.read(), given.path, LIGHT if given.light else DARK)
