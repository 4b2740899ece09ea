"""Reads an answer of /v1/decode from standard input, and describes the array."""

import io
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


def load(answer: bytes) -> NDArray[Any]:
    """Returns the pixels as height, width, bands, or as height, width for one band."""
    if not answer.startswith(b"\x93NUMPY"):
        sys.exit(answer.decode(errors="replace"))
    pixels: NDArray[Any] = np.load(io.BytesIO(answer))
    return pixels


if __name__ == "__main__":
    array = load(sys.stdin.buffer.read())
    print(array.dtype, array.shape, "from", array.min(), "to", array.max())
