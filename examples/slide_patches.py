#!/usr/bin/env python3
"""Feeds a training loop with random patches of a slide, one request for each batch.

    slide_patches.py slide.svs [BATCHES [BATCH_SIZE [SIDE [LEVEL]]]]
"""

import io
import json
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, BinaryIO
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
from numpy.typing import NDArray

SERVER = os.environ.get("SUBBAND_URL", "http://localhost:8080")


def post(path: str, body: bytes | BinaryIO) -> bytes:
    """Returns the answer, or raises the server's explanation."""
    try:
        with urlopen(Request(SERVER + path, body)) as answer:
            return bytes(answer.read())
    except HTTPError as error:
        raise RuntimeError(json.load(error)["detail"]) from None


@dataclass(frozen=True)
class Slide:
    id: str
    width: int
    height: int
    downsamples: list[int]  # by level

    @staticmethod
    def store(path: str) -> "Slide":
        with open(path, "rb") as file:
            image = json.loads(post("/v1/images", file))
        downsamples = [round(level["downsample"][0]) for level in image.get("pyramid", [])]
        return Slide(image["id"], image["width"], image["height"], downsamples or [1])

    def patches(self, corners: NDArray[np.int64], side: int, level: int = 0) -> NDArray[Any]:
        """Returns patches, bands, height, width. The corners are x and y at full resolution."""
        span = side * self.downsamples[level]
        inputs = [{"image": self.id, "region": [x, y, span, span]} for x, y in corners.tolist()]
        request = {"inputs": inputs, "options": {"level": level, "layout": "chw", "pad": True}}
        patches: NDArray[Any] = np.load(io.BytesIO(post("/v1/pixels", json.dumps(request).encode())))
        return patches


def random_batches(
    slide: Slide, batches: int = 10, batch_size: int = 64, side: int = 256, level: int = 0
) -> Iterator[tuple[NDArray[np.int64], NDArray[Any]]]:
    """Yields corners and their patches. The server decodes the next batch while the caller uses this one."""
    corners = np.random.default_rng(0).integers([slide.width, slide.height], size=(batches, batch_size, 2))
    with ThreadPoolExecutor(1) as fetcher:
        coming = fetcher.submit(slide.patches, corners[0], side, level)
        for i in range(batches):
            patches = coming.result()
            if i + 1 < batches:
                coming = fetcher.submit(slide.patches, corners[i + 1], side, level)
            yield corners[i], patches


if __name__ == "__main__":
    for places, batch in random_batches(Slide.store(sys.argv[1]), *map(int, sys.argv[2:])):
        print(json.dumps({"shape": batch.shape, "first_corner": places[0].tolist(), "first_sum": int(batch[0].sum())}))
