"""Renders the ratios as an SVG bar chart: two bars per case, on a log2 axis with its baseline at 1."""
import math
from collections.abc import Sequence
from html import escape

from .results import CaseResult

WIDTH, LEFT_MARGIN, RIGHT_MARGIN, TOP_MARGIN, ROW_HEIGHT, BAR_HEIGHT = 760, 170, 50, 64, 26, 10
SERIES = [
    ("Speed", "#1f6fb2", CaseResult.get_speed_ratio),
    ("Work per CPU second", "#e0912f", CaseResult.get_cpu_ratio),
]


def _render_text(x: float, y: float, text: str, anchor: str = "start", font_size: int = 12) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-size="{font_size}">{escape(text)}</text>'


def _render_rect(x: float, y: float, width: float, height: float, color: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{color}"/>'


def render_chart(results: Sequence[CaseResult]) -> str:
    exponents = [math.log2(get_ratio(result)) for result in results for _, _, get_ratio in SERIES]
    min_exponent, max_exponent = math.floor(min([-1.0, *exponents])), math.ceil(max([1.0, *exponents]))
    height = TOP_MARGIN + ROW_HEIGHT * len(results) + 10

    def get_x(ratio: float) -> float:
        fraction = (math.log2(ratio) - min_exponent) / (max_exponent - min_exponent)
        return LEFT_MARGIN + fraction * (WIDTH - LEFT_MARGIN - RIGHT_MARGIN)

    elements = [
        _render_rect(0, 0, WIDTH, height, "white"),
        _render_text(10, 22, "loopcat relative to the best peer; higher is better", font_size=14),
    ]
    for index, (label, color, _) in enumerate(SERIES):
        legend_x = LEFT_MARGIN + 300 + 80 * index
        elements += [_render_rect(legend_x, 12, BAR_HEIGHT, BAR_HEIGHT, color), _render_text(legend_x + 15, 21, label)]
    for tick in (2.0**exponent for exponent in range(min_exponent, max_exponent + 1)):
        color = "#444" if tick == 1 else "#ddd"
        elements.append(_render_rect(get_x(tick) - 0.5, TOP_MARGIN - 6, 1, height - TOP_MARGIN, color))
        elements.append(_render_text(get_x(tick), TOP_MARGIN - 12, f"{tick:g}×", "middle"))
    for row_index, result in enumerate(results):
        row_y = TOP_MARGIN + ROW_HEIGHT * row_index
        elements.append(_render_text(10, row_y + BAR_HEIGHT + 4, result.name))
        for index, (_, color, get_ratio) in enumerate(SERIES):
            ratio, bar_y = get_ratio(result), row_y + BAR_HEIGHT * index
            left, right = sorted([get_x(1), get_x(ratio)])
            elements.append(_render_rect(left, bar_y, right - left, BAR_HEIGHT, color))
            elements.append(_render_text(right + 4, bar_y + 9, f"{ratio:.2f}", font_size=10))
    start_tag = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif">'
    return "\n".join([start_tag, *elements, "</svg>\n"])
