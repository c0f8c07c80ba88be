"""Where the frame's panes go."""

from typing import NamedTuple

SMALLEST_TILE = (24, 6)
MOST_TILES = 16


class Area(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height},{self.x},{self.y}"


def _shares(start: int, length: int, count: int) -> list[tuple[int, int]]:
    """The start and length of `count` even parts, with one cell of border between them."""
    edges = [start + (length + 1) * part // count for part in range(count + 1)]
    return [(edges[part], edges[part + 1] - edges[part] - 1) for part in range(count)]


def _joined(area: Area, parts: list[str], brackets: str) -> str:
    return parts[0] if len(parts) == 1 else f"{area}{brackets[0]}{','.join(parts)}{brackets[1]}"


class Layout(NamedTuple):
    """The top row of the window holds the titles, and the last two the button bar and its border."""

    width: int
    height: int
    columns: int  # The sidebar's. With no tiles, it takes them all.
    tiles: int

    @property
    def sidebar(self) -> Area:
        return Area(0, 0, self.columns if self.tiles else self.width, self.height - 2)

    @property
    def stage(self) -> Area:
        return Area(self.columns + 1, 0, self.width - self.columns - 1, self.height - 2)

    @property
    def bar(self) -> Area:
        return Area(0, self.height - 1, self.width, 1)

    @property
    def capacity(self) -> int:
        across, down = self.stage.width // (SMALLEST_TILE[0] + 1), self.stage.height // (SMALLEST_TILE[1] + 1)
        return min(max(across, 1) * max(down, 1), MOST_TILES)

    @property
    def grid(self) -> list[list[Area]]:
        """Rows of tiles, in the arrangement that comes nearest to the shape of an ordinary terminal."""
        stage, count = self.stage, self.tiles
        if not count:
            return []
        down = max(
            range(1, count + 1), key=lambda n: min(stage.width / -(count // -n) / 80, stage.height / n / 20)
        )
        return [
            [Area(x, y, width, height) for x, width in _shares(stage.x, stage.width, (count + row) // down)]
            for row, (y, height) in enumerate(_shares(0, stage.height, down))
        ]

    def __str__(self) -> str:
        """As `select-layout` takes it. Panes fill the cells in their own order."""
        stage, body = self.stage, Area(0, 0, self.width, self.height - 2)
        rows = [
            _joined(stage._replace(y=row[0].y, height=row[0].height), [f"{tile},0" for tile in row], "{}")
            for row in self.grid
        ]
        beside = [_joined(stage, rows, "[]")] if rows else []
        whole = body._replace(height=self.height)
        text = _joined(whole, [_joined(body, [f"{self.sidebar},0", *beside], "{}"), f"{self.bar},0"], "[]")
        checksum = 0
        for byte in text.encode():
            checksum = ((checksum >> 1) + ((checksum & 1) << 15) + byte) & 0xFFFF
        return f"{checksum:04x},{text}"
