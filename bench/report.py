"""Turns the results in build/bench into tables, and with --publish into the manual's page and chart."""

import json
import os
import platform
import sys
from collections.abc import Iterable, Sequence
from html import escape
from math import log10
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/benchmarks.md"
CHART = ROOT / "docs/benchmarks.svg"
MARKER = "<!-- make bench-publish writes everything below. -->\n"
LANGUAGES = ["Rust", "C", "Python", "Node", "JVM", "Command"]

Row = dict[str, Any]


def load_results() -> list[Row]:
    files = sorted((ROOT / "build/bench").glob("*.jsonl"))
    rows = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    if not rows:
        sys.exit("There are no results: run make bench.")
    rank = {language: index for index, language in enumerate(LANGUAGES)}
    return sorted(rows, key=lambda row: rank.get(row.get("language", ""), len(rank)))


def format_duration(ns: float) -> str:
    scale, unit = next(
        pair for pair in [(1e9, "s"), (1e6, "ms"), (1e3, "µs"), (1, "ns")] if max(ns, 1) >= pair[0]
    )
    value = ns / scale
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"


def get_ratio(row: Row) -> float:
    return float(row["peer_ns"] / row["ns"])


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "".join("| " + " | ".join(map(str.ljust, row, widths, strict=True)) + " |\n" for row in cells)


def get_comparison_cells(row: Row) -> list[str]:
    times = format_duration(row["ns"]), row["peer"], format_duration(row["peer_ns"])
    return [row["language"], row["call"], *times, f"{get_ratio(row):.2f}×"]


def get_target_cells(row: Row) -> list[str]:
    return [f"{row['target']:g}×", "yes" if get_ratio(row) >= row["target"] else "**no**"]


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpu = next(
        (line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.machine()
    )
    return f"Measured on {os.cpu_count()} cores of an {cpu}, under {platform.freedesktop_os_release()['PRETTY_NAME']}."


def format_report(rows: list[Row]) -> str:
    def select_rows(kind: str) -> list[Row]:
        return [row for row in rows if row["kind"] == kind]

    header = ["Language", "Call", "rimeid", "Peer", "Peer's time", "Ratio"]
    sections = {
        "Against the targets": format_table(
            [*header, "Target", "Met"],
            (
                get_comparison_cells(row) + get_target_cells(row)
                for row in select_rows("ratio")
                if row["target"]
            ),
        ),
        "Other peers": format_table(
            header, (get_comparison_cells(row) for row in select_rows("ratio") if not row["target"])
        ),
        "Flat out": format_table(
            ["Language", "Library", "Set-up", "Million IDs a second", "Duplicates", "Ahead of the clock"],
            (
                [row["language"], row["library"], row["setup"], f"{row['per_second'] / 1e6:.2f}"]
                + [f"{row['duplicates']:,}", f"{max(row['lead_ms'], 0):,.0f} ms"]
                for row in select_rows("sustained")
            ),
        ),
        "Everything else": format_table(
            ["Language", "Call", "Time"],
            ([row["language"], row["call"], format_duration(row["ns"])] for row in select_rows("time")),
        )
        + "".join(f"\n{row['text']}\n" for row in select_rows("note")),
    }
    return f"{describe_machine()}\n" + "".join(f"\n### {title}\n\n{body}" for title, body in sections.items())


def render_chart(rows: list[Row]) -> str:
    """Returns an SVG with a bar for each ratio that has a target, on a logarithmic axis."""
    rows = [row for row in rows if row["kind"] == "ratio" and row["target"]]
    top, line, width = 56, 24, 900
    bottom = top + line * len(rows)

    def get_x(value: float) -> float:
        return round(400 + 190 * log10(min(max(value, 0.5), 200) / 0.5) * 0.9, 1)

    def render_text(left: float, base: float, label: str, anchor: str = "start") -> str:
        return f'<text x="{left}" y="{base}" text-anchor="{anchor}">{escape(label)}</text>'

    parts = [
        f'<rect width="{width}" height="{bottom + 32}" fill="#fff"/>',
        render_text(16, 28, "Times as fast as the best comparable library. A black mark is the target."),
    ]
    for value in [0.5, 1, 2, 5, 10, 20, 50, 100]:
        parts.append(
            f'<path d="M{get_x(value)} {top - 4}V{bottom}" stroke="{"#555" if value == 1 else "#ddd"}"/>'
        )
        parts.append(render_text(get_x(value), bottom + 18, f"{value:g}×", "middle"))
    for index, row in enumerate(rows):
        y, (left, right) = top + line * index, sorted([get_x(1), get_x(get_ratio(row))])
        colour = "#2a7ab0" if get_ratio(row) >= row["target"] else "#d98c2b"
        parts += [
            render_text(390, y + 14, f"{row['language']}: {row['call']}", "end"),
            f'<rect x="{left}" y="{y + 2}" width="{right - left:.1f}" height="16" fill="{colour}"/>',
            f'<path d="M{get_x(row["target"])} {y}v20" stroke="#000" stroke-width="2"/>',
            render_text(max(right, get_x(row["target"])) + 6, y + 14, f"{get_ratio(row):.1f}×"),
        ]
    size = f'viewBox="0 0 {width} {bottom + 32}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])


def main() -> None:
    rows = load_results()
    if sys.argv[1:] == ["--publish"]:
        PAGE.write_text(PAGE.read_text().partition(MARKER)[0] + MARKER + "\n" + format_report(rows))
        CHART.write_text(render_chart(rows))
    else:
        print(format_report(rows), end="")


if __name__ == "__main__":
    main()
