"""Prints numpy's histograms and percentiles for values that lie on edges, as numpy_answers.json."""

import json
from typing import Literal

import numpy as np

PERCENTS = [0, 2, 10, 25, 30, 50, 70, 99.9, 100]
Bounds = tuple[float, float] | None
Method = Literal["linear", "inverted_cdf"]


def answer(values: list[float], bins: int, bounds: Bounds, method: Method, scale: float = 1, offset: float = 0) -> str:
    scaled = np.array(values, dtype=np.float64) * scale + offset
    counts, edges = np.histogram(scaled, bins, bounds)
    question = {"bins": bins, "range": bounds, "percentiles": PERCENTS, "method": method, "scale": scale, "offset": offset}
    percentiles = np.percentile(scaled, PERCENTS, method=method)
    case = {"values": values, "question": question, "histogram": [counts.tolist(), edges.tolist()], "percentiles": percentiles.tolist()}
    return json.dumps(case, separators=(",", ":"))


ten: list[float] = list(range(1, 11))
tenths = [i / 10 for i in range(11)]
tied: list[float] = [-2000, -2000, -3, 0, 0, 0, 7, 255, 255, 256, 32767]
cases = [
    answer(ten, 3, None, "linear"),
    answer(ten, 9, None, "inverted_cdf"),
    answer(ten, 10, (0, 1), "linear", 0.1),
    answer(ten, 7, None, "inverted_cdf", -0.3, 1),
    answer(tenths, 10, None, "linear"),
    answer(tenths, 5, (0.2, 0.7), "inverted_cdf"),
    answer(tied, 5, (0, 255), "linear"),
    answer(tied, 4, None, "inverted_cdf", 2, -1024),
    answer(tied, 2, (0, 0), "linear"),
    answer([5], 3, None, "linear"),
    answer([5, 5, 5], 2, None, "inverted_cdf"),
    answer([-1e300, -1e-300, 0.0, 1e-310, 3.3e15], 3, None, "linear"),
]
print("[\n" + ",\n".join(cases) + "\n]")
