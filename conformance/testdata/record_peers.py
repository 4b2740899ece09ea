"""Records what pydicom, OpenSlide and GDAL read from the corpus, for peers_test.go.

    /usr/bin/python3 record_peers.py CORPUS > peers.json

Each band of each frame is recorded as the sums of its four quarters, which also tell where the samples lie.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy
import openslide
import pydicom
from osgeo import gdal
from pydicom.pixel_data_handlers.util import apply_modality_lut

Answer = dict[str, Any]


def quarters(band: Any) -> list[float]:
    y, x = band.shape[0] // 2, band.shape[1] // 2
    return [part.sum().item() for part in (band[:y, :x], band[:y, x:], band[y:, :x], band[y:, x:])]


def answer(bands: Any, **request: Any) -> Answer:
    return {**request, "size": [bands[0].shape[1], bands[0].shape[0]], "sums": [quarters(band) for band in bands]}


def ask_pydicom(path: str) -> Iterator[Answer]:
    data = pydicom.dcmread(path)
    data.convert_pixel_data("pillow")
    frames = data.pixel_array.reshape(-1, data.Rows, data.Columns, data.SamplesPerPixel)
    for number, frame in enumerate(frames):
        yield answer(frame.transpose(2, 0, 1), query=f"frame={number}")
    if "RescaleSlope" in data:
        yield answer([apply_modality_lut(data.pixel_array, data)], query="rescale=true")


def ask_openslide(path: str) -> Iterator[Answer]:
    slide = openslide.OpenSlide(path)
    for x, y, width, height in ((0, 0, *slide.dimensions), (201, 199, 300, 150)):
        rgba = numpy.array(slide.read_region((x, y), 0, (width, height)))
        yield answer(rgba.transpose(2, 0, 1)[:3], corner=[x, y])


def ask_gdal(path: str) -> Iterator[Answer]:
    image = gdal.Open(path)
    bands = [image.GetRasterBand(number + 1).ReadAsArray() for number in range(image.RasterCount)]
    if any((band != 128).any() for band in bands):  # flat grey means that it decoded no block, though it reports no error
        yield answer(bands)


def main(corpus: Path) -> None:
    gdal.UseExceptions()
    readers = {
        "dicom": (f"pydicom {pydicom.__version__}", ask_pydicom),
        "tiff": (f"OpenSlide {openslide.__library_version__}", ask_openslide),
        "jp2": (f"GDAL {gdal.__version__}", ask_gdal),
    }
    readers["jph"] = readers["jp2"]
    records: list[Answer] = []
    for entry in json.loads((corpus / "manifest.json").read_text()):
        if entry["container"] not in readers:
            continue
        peer, ask = readers[entry["container"]]
        record: Answer = {"file": entry["file"], "peer": peer}
        try:
            record["answers"] = list(ask(str(corpus / entry["file"])))
        except (RuntimeError, ValueError, openslide.OpenSlideError):
            record["answers"] = []  # the peer cannot read it
        records.append(record)
    print("[\n" + ",\n".join(json.dumps(record, separators=(",", ":")) for record in records) + "\n]")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
