"""Writes seeded TIFF, PNG and JPEG files into a folder, with GDAL, libtiff and tifffile.

Beside each file goes NAME.raw, its samples as the writer's own project reads them: little-endian, band after band.
The list of files is printed as JSON.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from osgeo import gdal, gdal_array

gdal.UseExceptions()
gdal.SetConfigOption("GDAL_PAM_ENABLED", "NO")
FOLDER = Path(sys.argv[1])
HEIGHT, WIDTH = 45, 70
TILES = ["TILED=YES", "BLOCKXSIZE=32", "BLOCKYSIZE=16"]
random = np.random.default_rng(16)
listed: list[dict[str, Any]] = []


def noise(dtype: str, bands: int, bits: int = 0) -> Any:
    """Spans the type's range, and has a flat run for the run-length coders."""
    kind, shape = np.dtype(dtype), (bands, HEIGHT, WIDTH)
    samples: Any
    if kind.kind == "f":
        samples = random.normal(0, 1000, shape).astype(kind)
    else:
        samples = random.integers(np.iinfo(kind).min, 2**bits - 1 if bits else np.iinfo(kind).max, shape, kind, endpoint=True)
    samples[:, 3:9] = samples[:, 3:4, :1]
    return samples


def scene(bands: int) -> Any:
    """Has sharp edges of colour, which show how chroma is interpolated."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    return np.array([40 + 90 * ((x // (7 + b) + y // (9 - b)) % 2) + x + random.integers(0, 9, x.shape) for b in range(bands)], "uint8")


def record(name: str, samples: Any, within: int = 0, query: str = "") -> None:
    samples = samples.reshape(-1, *samples.shape[-2:])
    samples.astype(samples.dtype.newbyteorder("<")).tofile(FOLDER / (name + ".raw"))
    means = [float(band.mean(dtype="float64")) for band in samples]
    listed.append({"name": name, "shape": samples.shape, "means": means, "within": within, "query": query})


def read_by_gdal(name: str) -> Any:
    return gdal.Open(str(FOLDER / name)).ReadAsArray()


def by_gdal(name: str, samples: Any, options: list[str], driver: str = "GTiff", within: int = 0, query: str = "") -> None:
    gdal.GetDriverByName(driver).CreateCopy(str(FOLDER / name), gdal_array.OpenArray(samples), options=options)
    record(name, read_by_gdal(name), within, query)


def gdal_tiffs() -> None:
    for compression in ["NONE", "DEFLATE", "LZW", "ZSTD", "PACKBITS"]:
        for cut, cells in {"strips": ["BLOCKYSIZE=8"], "tiles": TILES, "whole": ["BLOCKYSIZE=45"]}.items():
            for interleave in ["PIXEL", "BAND"]:
                options = [f"COMPRESS={compression}", f"INTERLEAVE={interleave}", *cells]
                by_gdal(f"{compression}_{cut}_{interleave}.tif", noise("uint16", 3), options)
    for dtype in ["uint8", "uint16", "int16", "uint32", "int32", "uint64", "int64", "float32", "float64"]:
        for order in ["LITTLE", "BIG"]:
            by_gdal(f"{dtype}_{order}.tif", noise(dtype, 2), [f"ENDIANNESS={order}", "BLOCKYSIZE=45"])
            # libtiff 4.5 cannot read back what it writes with predictor 3 in a foreign byte order.
            for predictor in [1, 2, 3] if "float" in dtype and order == "LITTLE" else [1, 2]:
                options = [f"ENDIANNESS={order}", "COMPRESS=DEFLATE", f"PREDICTOR={predictor}", *TILES]
                by_gdal(f"{dtype}_{order}_predictor{predictor}.tif", noise(dtype, 2), options)
    for bits in [1, 2, 4, 7, 10, 12, 15, 17, 24, 31]:
        dtype = "uint8" if bits < 8 else "uint16" if bits < 16 else "uint32"
        by_gdal(f"{bits}_bits.tif", noise(dtype, 1, bits), [f"NBITS={bits}", "BLOCKYSIZE=7"])
        by_gdal(f"{bits}_bits_BIG.tif", noise(dtype, 2, bits), [f"NBITS={bits}", "ENDIANNESS=BIG", "COMPRESS=LZW", *TILES])
    by_gdal("bigtiff.tif", noise("int16", 5), ["BIGTIFF=YES", "COMPRESS=ZSTD", "PREDICTOR=2", *TILES])
    for group in [3, 4]:
        by_gdal(f"fax{group}.tif", noise("uint8", 1, 1), ["NBITS=1", f"COMPRESS=CCITTFAX{group}", "BLOCKYSIZE=16"])
    for name, bands, options in [
        ("grey", 1, TILES),
        ("rgb", 3, TILES),
        ("ycbcr", 3, ["PHOTOMETRIC=YCBCR", *TILES]),
        ("ycbcr_strips", 3, ["PHOTOMETRIC=YCBCR", "BLOCKYSIZE=16"]),
        ("own_tables", 3, ["PHOTOMETRIC=YCBCR", "JPEGTABLESMODE=0", *TILES]),
        ("planes", 3, ["INTERLEAVE=BAND", *TILES]),
        ("rgba", 4, TILES),
    ]:
        by_gdal(f"jpeg_{name}.tif", scene(bands), ["COMPRESS=JPEG", *options], within=4)


def libtiff_tiffs() -> None:
    for name, source, flags in [
        ("lzw", "NONE_strips_PIXEL.tif", "-B -c lzw:2 -t -w 16 -l 32"),
        ("zip", "NONE_strips_PIXEL.tif", "-8 -c zip:2 -r 1000"),
        ("packbits", "uint8_LITTLE.tif", "-c packbits -p separate -r 5"),
        ("low_bit_first", "1_bits.tif", "-c g4 -f lsb2msb"),
        ("low_bit_first_plain", "uint16_LITTLE.tif", "-c none -f lsb2msb"),
        ("jpeg", "jpeg_rgb.tif", "-c jpeg:90 -r 16"),
    ]:
        name = f"libtiff_{name}.tif"
        subprocess.run(["tiffcp", *flags.split(), FOLDER / source, FOLDER / name], check=True, capture_output=True)
        record(name, read_by_gdal(name), within=4 if "jpeg" in name else 0)


def tifffile_tiffs() -> None:
    for dtype in ["int8", "float16", "uint16", "int64", "float64"]:
        layouts: dict[str, dict[str, Any]] = {
            "plain": {"planarconfig": "separate"},
            "zlib": {"planarconfig": "separate", "byteorder": ">", "compression": "zlib", "predictor": dtype in ("int8", "uint16"), "tile": (16, 48)},
        }
        for name, options in layouts.items():
            name = f"tifffile_{dtype}_{name}.tif"
            tifffile.imwrite(FOLDER / name, noise(dtype, 2), photometric="minisblack", **options)
            record(name, tifffile.imread(FOLDER / name))
    tifffile.imwrite(FOLDER / "tifffile_bool.tif", noise("uint8", 1, 1)[0] > 0)
    record("tifffile_bool.tif", tifffile.imread(FOLDER / "tifffile_bool.tif").astype("uint8"))


def pictures() -> None:
    for dtype in ["uint8", "uint16"]:
        for bands in [1, 2, 3, 4]:
            by_gdal(f"{dtype}_{bands}.png", noise(dtype, bands), [], "PNG")
    for bits in [1, 2, 4]:
        by_gdal(f"{bits}_bits.png", noise("uint8", 1, bits), [f"NBITS={bits}"], "PNG")
    by_gdal("grey.jpg", scene(1), [], "JPEG", within=2)
    by_gdal("colour.jpg", scene(3), [], "JPEG", within=4)
    by_gdal("progressive.jpg", scene(3), ["PROGRESSIVE=ON"], "JPEG", within=4)


def palettes() -> None:
    indices, colours = noise("uint8", 1, 4), random.integers(0, 256, (16, 3), "uint8")
    source, table = gdal_array.OpenArray(indices), gdal.ColorTable()
    for i, colour in enumerate(colours):
        table.SetColorEntry(i, tuple(colour.tolist()))
    source.GetRasterBand(1).SetColorTable(table)
    looked_up = colours[indices[0]].transpose(2, 0, 1)
    gdal.GetDriverByName("PNG").CreateCopy(str(FOLDER / "palette.png"), source)
    record("palette.png", looked_up)
    gdal.GetDriverByName("GTiff").CreateCopy(str(FOLDER / "palette.tif"), source, options=["COMPRESS=LZW", "NBITS=4"])
    record("palette.tif", tifffile.TiffFile(FOLDER / "palette.tif").pages[0].colormap[:, indices[0]])
    gdal.GetDriverByName("GTiff").CreateCopy(str(FOLDER / "indices.tif"), source)
    record("indices.tif", read_by_gdal("indices.tif"), query="color=raw")


for write in [gdal_tiffs, libtiff_tiffs, tifffile_tiffs, pictures, palettes]:
    write()
print(json.dumps(listed))
