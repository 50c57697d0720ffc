"""A bar chart as SVG, readable on a light or a dark page."""

from html import escape

COLOURS = ["#1f6fb5", "#5fb0e5", "#e0a030", "#9a9a9a"]
WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 720, 80, 60, 64, 16, 14


def label(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{BAR - 3}" fill="{colour}"/>'


def bar_chart(title: str, series: dict[str, dict[str, float]]) -> str:
    """`series` gives each contender's value in each group."""
    groups = list(dict.fromkeys(group for values in series.values() for group in values))
    scale = (WIDTH - LEFT - RIGHT) / max(max(values.values()) for values in series.values())
    group_height = BAR * len(series) + GAP
    shapes = [label(LEFT, 22, title, 'font-size="15" font-weight="bold"')]
    for index, group in enumerate(groups):
        middle = TOP + (index + 0.5) * group_height - 4
        shapes.append(label(LEFT - 10, middle, group, 'text-anchor="end"'))
    for index, (name, values) in enumerate(series.items()):
        colour, key_x = COLOURS[index], LEFT + index * (WIDTH - LEFT) / len(series)
        shapes += [box(key_x, 34, BAR - 3, colour), label(key_x + BAR + 2, 45, name)]
        for group, value in values.items():
            y = TOP + groups.index(group) * group_height + index * BAR
            shapes.append(box(LEFT, y, value * scale, colour))
            shapes.append(label(LEFT + value * scale + 5, y + 11, f"{value:,.0f}"))
    height = TOP + len(groups) * group_height
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}"'
        ' font-family="sans-serif" font-size="12" fill="#222">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        *shapes,
        "</svg>",
    ]
    return "\n".join(lines) + "\n"
