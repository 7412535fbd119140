# SPDX-License-Identifier: MIT
"""Rate against size, as SVG. Both axes are logarithmic."""

import math
from statistics import median
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .figures import amount, by_size
from .runs import Samples

WIDTH, HEIGHT = 760, 420
LEFT, RIGHT, TOP, BOTTOM = 80, 520, 20, 370
SIZES = [1 << power for power in range(10, 27, 4)]
RATES = [10.0 ** power for power in range(6, 12)]

# Each line has a series, a label and a colour, and may be a baseline.
LINES = (("memcpy", "Host memcpy of 64 MiB", "#0072b2", True),
         ("copy", "Device, batched, no guest", "#0072b2", False),
         ("guest-memcpy", "Guest memcpy", "#d55e00", True),
         ("awaited", "User context, one at a time", "#d55e00", False),
         ("dmatest-none", "dmatest", "#009e73", False),
         ("dmatest-dma", "dmatest through VT-d", "#cc79a7", False))


def x_of(size: float) -> float:
    return LEFT + (RIGHT - LEFT) * math.log(size / SIZES[0],
                                            SIZES[-1] / SIZES[0])


def y_of(rate: float) -> float:
    return BOTTOM - (BOTTOM - TOP) * math.log(rate / RATES[0],
                                              RATES[-1] / RATES[0])


def add_text(svg: Element, x: float, y: float, text: str,
             anchor: str = "middle") -> None:
    SubElement(svg, "text", {"text-anchor": anchor}, x=f"{x:.0f}",
               y=f"{y:.0f}").text = text


def add_line(svg: Element, points: list[tuple[float, float]],
             colour: str = "#ddd", width: int = 1,
             dashed: bool = False) -> None:
    SubElement(svg, "polyline",
               {"stroke-width": str(width),
                "stroke-dasharray": "6 4" if dashed else "none"},
               points=" ".join(f"{x:.0f},{y:.0f}" for x, y in points),
               fill="none", stroke=colour)


def draw(samples: Samples) -> str:
    svg = Element("svg", {"font-family": "sans-serif", "font-size": "13"},
                  xmlns="http://www.w3.org/2000/svg",
                  viewBox=f"0 0 {WIDTH} {HEIGHT}", width=str(WIDTH))
    SubElement(svg, "title").text = "Rate against the size of a descriptor"
    SubElement(svg, "rect", width="100%", height="100%", fill="white")
    for size in SIZES:
        add_line(svg, [(x_of(size), TOP), (x_of(size), BOTTOM)])
        add_text(svg, x_of(size), BOTTOM + 18, amount(size, "B"))
    for rate in RATES:
        add_line(svg, [(LEFT, y_of(rate)), (RIGHT, y_of(rate))])
        add_text(svg, LEFT - 8, y_of(rate) + 4, amount(rate, "B/s"), "end")
    add_text(svg, (LEFT + RIGHT) / 2, HEIGHT - 10, "Bytes in one descriptor")

    legend = TOP
    for series, label, colour, dashed in LINES:
        if points := [(x_of(size), y_of(median(rates))) for size, rates
                      in sorted(by_size(samples, series).items())]:
            legend += 22
            add_line(svg, points, colour, 2, dashed)
            add_line(svg, [(RIGHT + 15, legend), (RIGHT + 41, legend)], colour,
                     2, dashed)
            add_text(svg, RIGHT + 48, legend + 4, label, "start")
    indent(svg)
    return tostring(svg, encoding="unicode") + "\n"
