"""Draws the README's chart: the large programs' figures as shares of the stock build's.

The background is transparent, and the colours are mid-tones that read on white and on black.
"""

from html import escape

from bench.results import Product
from bench.variants import PACKED, RELVT

PANELS = {
    "relocations": "Relocations",
    "exit_kib": "Private memory",
    "startup_instructions": "Work before main",
    "instructions": "Instructions run",
}
INK, BAR = "#768390", "#2f81f7"
TITLE = (
    "relvt, as a share of the stock LTO build with packed relocations (grey). Shorter is better."
)
# In pixels. A bar of 100% is TRACK wide, and its figure stands in the rest of the panel.
PANEL, TRACK, ROW, THICKNESS, TOP, LETTER = 176, 112, 26, 16, 30, 8


def draw(programs: list[Product]) -> str:
    left = LETTER * max(len(it["title"]) for it in programs) + 12
    width, bottom = left + PANEL * len(PANELS), TOP + ROW * len(programs)
    height = bottom + 24
    shapes = [
        _text(left + PANEL * column, 16, title, 'font-weight="600"')
        for column, title in enumerate(PANELS.values())
    ]
    for row, program in enumerate(programs):
        y = TOP + ROW * row
        shapes.append(_text(left - 12, y + 13, program["title"], 'text-anchor="end"'))
        stock, relvt = program["builds"][PACKED.name], program["builds"][RELVT.name]
        for column, key in enumerate(PANELS):
            shapes += _bar(left + PANEL * column, y, relvt[key] / stock[key])
    shapes.append(_text(left, bottom + 14, TITLE, 'font-size="12"'))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" role="img" fill="{INK}" font-size="14" '
            'font-family="system-ui, Helvetica, Arial, sans-serif">',
            f"<title>{TITLE}</title>",
            *shapes,
            "</svg>\n",
        ]
    )


def _bar(x: int, y: int, share: float) -> list[str]:
    length = max(1.0, TRACK * share)
    place = f'x="{x}" y="{y}" height="{THICKNESS}" rx="2"'
    # Near 100%, whole per cents would hide the difference.
    figure = f"{share:.1%}" if abs(share - 1) < 0.02 else f"{share:.0%}"
    return [
        f'<rect {place} width="{TRACK}" opacity="0.3"/>',
        f'<rect {place} width="{length:.1f}" fill="{BAR}"/>',
        _text(x + round(max(TRACK, length)) + 6, y + 13, figure, 'font-size="13"'),
    ]


def _text(x: int, y: int, text: str, style: str) -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(text)}</text>'
