"""The colours, mixed to suit the terminal's own. Cards and bars keep its background and text colour."""

import os
from dataclasses import dataclass
from functools import cached_property

from rich.style import Style
from textual.color import Color
from textual.theme import Theme

HUES = {  # On a dark background, and on a light one.
    "accent": ("#5ccfe6", "#00718f"),
    "green": ("#8fd67a", "#1f7a33"),
    "blue": ("#86a5ff", "#3158d3"),
    "magenta": ("#f08ae0", "#a8239b"),
    "red": ("#ff7a85", "#c8233a"),
    "yellow": ("#f2c572", "#8f5f00"),
}


@dataclass(frozen=True)
class Colours:
    background: Color

    @classmethod
    def on(cls, background: str) -> "Colours":
        return cls(Color.parse(background))

    @cached_property
    def dark(self) -> bool:
        return self.background.brightness < 0.5

    def shade(self, strength: float) -> str:
        """A grey between the background and the text."""
        return self.background.blend(Color.parse("#e6ebff" if self.dark else "#10142a"), strength).hex

    @cached_property
    def hues(self) -> dict[str, str]:
        return {name: pair[not self.dark] for name, pair in HUES.items()}

    @cached_property
    def tones(self) -> dict[str, Style]:
        """Every style that cards and bars use, by name. A hue `h` also gives `h.bold` and `h.chip`."""
        plain = "NO_COLOR" in os.environ
        tones = {"": Style(), "bold": Style(bold=True)}
        for name, hue in (self.hues | {"muted": self.shade(0.62), "faint": self.shade(0.26)}).items():
            tones[name] = Style(dim=name == "faint") if plain else Style(color=hue)
            tones[f"{name}.bold"] = tones[name] + Style(bold=True)
            chip = Style(reverse=True) if plain else Style(color=self.background.hex, bgcolor=hue)
            tones[f"{name}.chip"] = chip + Style(bold=True)
        return tones

    def tmux(self, tone: str) -> str:
        style = self.tones[tone]
        words = [f"fg={style.color.name if style.color else 'terminal'}"]
        words += [f"bg={style.bgcolor.name}"] if style.bgcolor else []
        return ",".join(["default", *words, *(a for a in ("bold", "dim", "reverse") if getattr(style, a))])

    @property
    def theme(self) -> Theme:
        accent, surface = self.hues["accent"], self.shade(0.04)
        return Theme(
            "dad",
            primary=accent,
            secondary=self.hues["blue"],
            accent=self.hues["magenta"],
            warning=self.hues["yellow"],
            error=self.hues["red"],
            success=self.hues["green"],
            foreground=self.shade(0.92),
            background=self.background.hex,
            surface=surface,
            panel=self.shade(0.12),
            dark=self.dark,
            variables={
                "muted": self.shade(0.62),
                "faint": self.shade(0.26),
                "text-muted": self.shade(0.62),
                "ansi-background": self.background.hex,
                "ansi-foreground": self.shade(0.92),
                "block-cursor-background": self.background.blend(Color.parse(accent), 0.24).hex,
                "block-cursor-text-style": "bold underline" if "NO_COLOR" in os.environ else "bold",
                "block-cursor-foreground": self.shade(1),
                "block-cursor-blurred-background": self.shade(0.14),
                "scrollbar": self.shade(0.3),
                "scrollbar-background": surface,
            },
        )
