# SPDX-License-Identifier: MIT
"""The figures that scripts/bench reports, and their goals."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median, quantiles

from .runs import DMATEST_SIZES, STRICT_IOMMUS, STRICT_SIZE, Samples

KIB, MIB = 1 << 10, 1 << 20
CRCS = {"t10dif": "T10 DIF", "32c": "CRC-32C", "zlib": "zlib's CRC-32"}
DOORBELL_SHARE = "share/sdxi_ring_doorbell"
# Each unit has these multiples, from the largest.
SCALES = {
    "B/s": ((1e9, "GB/s"), (1e6, "MB/s")),
    "/s": ((1e6, "million/s"), (1, "/s")),
    "s": ((1, "s"), (1e-3, "ms"), (1e-6, "µs")),
    "B": ((MIB, "MiB"), (KIB, "KiB"), (1, "B")),
    "share": ((0.01, "%"),),
    "": ((1, ""),),
}


@dataclass
class Figure:
    """A series, or its ratio to a baseline's, round by round."""
    series: str
    unit: str
    work: str
    baseline_series: str = ""
    baseline: str = ""
    at_least: float | None = None
    at_most: float | None = None


@dataclass
class Result:
    name: str
    work: str
    baseline: str
    unit: str
    work_median: float | None
    baseline_median: float | None
    # These describe the ratio, if there is a baseline. A figure that was never
    # reached is None.
    median: float | None
    low: float | None
    high: float | None
    goal: str
    met: bool | None


def copy(size: int, goal: float) -> Figure:
    return Figure(f"copy/{size}", "B/s",
                  f"64 MiB in descriptors of {amount(size, 'B')}",
                  f"memcpy/{size}", "host memcpy", goal)


def figures(samples: Samples) -> Iterator[Figure]:
    whole = 64 * MIB
    yield from (copy(whole, 0.9), copy(MIB, 0.9), copy(4 * KIB, 0.9))
    yield Figure("scattered", "B/s", "The same, in scattered order",
                 "memcpy-scattered", "the same pages by memcpy", 0.9)
    for size in whole, MIB:
        yield Figure(f"workers/{size}", "B/s",
                     f"Two workers, descriptors of {amount(size, 'B')}",
                     f"one-memcpy/{size}", "host memcpy", 1.6)
    yield Figure("fill", "B/s", "REPCOPY fill of 64 MiB",
                 "memset", "host memset", 0.9)
    yield Figure(f"user/{whole}", "B/s", "User context, pages present",
                 f"memcpy/{whole}", "host memcpy", 0.7)
    yield Figure(f"untouched/{whole}", "B/s", "User context, untouched pages",
                 f"guest-untouched/{whole}", "guest memcpy", 0.9)
    yield Figure(f"software/{whole}", "B/s", "Software function, 64 MiB",
                 f"software-memcpy/{whole}", "memcpy", 0.5)
    yield Figure("software-awaited", "s", "Software function, awaited 4 KiB",
                 "hand-over", "a hand-over and back", at_most=2)
    yield Figure("rkey", "B/s", "Between two functions", "local", "local", 0.9)
    yield Figure("link", "B/s", "Between two VMs", "socket", "socket", 0.85)
    yield Figure("latency-sdxi", "s", "Doorbell to interrupt, 4 KiB",
                 "latency-nvme", "nvme", at_most=1)
    yield Figure("break-even", "B", "Size from which an awaited copy wins",
                 at_most=16 * KIB)
    yield Figure("small", "/s", "Batched 64-byte copies",
                 "engine", "engine alone", 0.5)
    yield Figure("crowded", "B/s", "One context among 10,000 idle ones",
                 "alone", "alone", 0.95)
    yield Figure("create-last", "s", "Creating user context 10,000",
                 "create-first", "the first", at_most=2)
    yield Figure("busy-among", "B/s", "One user context among 10,000",
                 "busy-alone", "alone", 0.95)
    for series, work, goal in (
            ("overtake/50", "4 KiB beside a copy of 4 GiB, median", 2),
            ("overtake/99", "The same, 99th percentile", 2),
            ("overtake/100", "The same, slowest", None),
            ("unhindered/100", "With no long copy, slowest", None)):
        yield Figure(series, "s", work, "slice", "one slice", at_most=goal)
    yield Figure("context", "B", "Host memory for each of 65,536 contexts",
                 at_most=KIB)
    yield Figure("context-strict", "B", "The same, with strict=on")
    yield Figure("wakeups", "", "Wake-ups in an idle second", at_most=0)
    for series, unit, work in (("bytes", "s", "Time for one descriptor"),
                               ("pieces", "s", "Time for 4 KiB descriptors"),
                               ("start", "s", "Time to start contexts"),
                               ("memory", "B", "Memory for contexts")):
        yield Figure(f"{series}-x10", unit, f"{work}, at ten times the size",
                     series, "usual size")
    yield Figure("two", "B/s", "Two functions on two threads", "one", "one")
    for kind, name in CRCS.items():
        yield Figure(f"crc/{kind}", "B/s", f"{name} of 64 MiB",
                     f"isal/{kind}", "ISA-L", 0.8)
    yield Figure("crc/nvme", "B/s", "NVMe's CRC-64 of 64 MiB")
    yield Figure("ceiling", "B/s", "A greedy context under a ceiling",
                 "ceiling-set", "the ceiling", 0.95, 1.05)
    for series, rivals in (("reserve", "100 greedy contexts"),
                           ("reserve-vf", "a greedy VF")):
        yield Figure(series, "B/s", f"A reserved share against {rivals}",
                     f"{series}-set", "the share", 0.9)
    for size in DMATEST_SIZES:
        yield Figure(f"dmatest-dma/{size}", "B/s",
                     f"dmatest through VT-d, {amount(size, 'B')}",
                     f"dmatest-none/{size}", "no IOMMU")
    for iommu, name in STRICT_IOMMUS.items():
        yield Figure(f"strict/{iommu}", "B/s",
                     f"Strict dmatest, {amount(STRICT_SIZE, 'B')}, {name}",
                     f"lenient/{iommu}", "strict=off", 0.8)
    for series in samples:
        if series.startswith("share/"):
            yield Figure(series, "share",
                         f"vCPU time of dmatest in {series.split('/')[1]}",
                         at_most=0.1 if series == DOORBELL_SHARE else None)


def amount(value: float | None, unit: str) -> str:
    if value is None:
        return "never"
    if unit == "x":
        return f"{value:.2f}x"
    scale, name = next((pair for pair in SCALES[unit] if value >= pair[0]),
                       SCALES[unit][-1])
    return f"{float(f'{value / scale:.3g}'):g} {name}".rstrip()


def by_size(samples: Samples, prefix: str) -> dict[int, list[float]]:
    return {int(series.split("/")[1]): values
            for series, values in samples.items()
            if series.startswith(prefix + "/")}


def break_even(samples: Samples) -> list[float]:
    """For each round, the size from which the function is always faster."""
    function = by_size(samples, "awaited")
    cpu = by_size(samples, "guest-memcpy")
    found = []
    for index in range(len(function[KIB])):
        lost = [size for size in function
                if function[size][index] <= cpu[size][index]]
        found.append(min((float(size) for size in function
                          if size > max(lost, default=0)), default=math.inf))
    return found


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def result(figure: Figure, samples: Samples) -> Result:
    values = work = samples[figure.series]
    if baseline := samples.get(figure.baseline_series):
        values = [ours / theirs for ours, theirs in zip(work, baseline)]
    middle = median(values)
    low, _, high = (quantiles(values, method="inclusive") if values[1:]
                    else values * 3)
    unit = "x" if baseline else figure.unit
    limits = [(sign, limit) for sign, limit in (
        (">=", figure.at_least), ("<=", figure.at_most)) if limit is not None]
    goal = ", ".join(f"{sign} {amount(limit, unit)}" for sign, limit in limits)
    met = all(middle >= limit if sign == ">=" else middle <= limit
              for sign, limit in limits) if limits else None
    return Result(figure.series, figure.work, figure.baseline, figure.unit,
                  finite(median(work)), median(baseline) if baseline else None,
                  finite(middle), finite(low), finite(high), goal, met)


def results(samples: Samples) -> list[Result]:
    if by_size(samples, "awaited"):
        samples = samples | {"break-even": break_even(samples)}
    return [result(figure, samples) for figure in figures(samples)
            if figure.series in samples]
