"""The picture of the frame that shows, faded, behind a dialog."""

from collections import defaultdict

from rich.cells import set_cell_size

from dad.tmux.frame_layout import Area


def draw(panes: list[tuple[Area, list[str]]]) -> list[str]:
    """The rows below the titles, with the borders between the panes put back."""
    rows: dict[int, list[str]] = defaultdict(list)
    for area, lines in panes:
        top = area.y or 1
        if area.y:
            rows[top - 1].append("─" * area.width)
        for y in range(top, area.y + area.height):
            rows[y].append(set_cell_size("".join(lines[y - top : y - top + 1]), area.width))
    return ["│".join(rows[y]) for y in sorted(rows)]
