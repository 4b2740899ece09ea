// Shows the decoded values under the pointer, or for the keyboard those in the middle of the view.
import { find, messageOf, request, significant } from "./common.js";

/** Samples come in squares, so that a moving pointer seldom waits. */
const side = 64;
const mostSquares = 256;

/** @type {Record<string, new (buffer: ArrayBuffer) => ArrayLike<number | bigint>>} */
const arrayTypes = {
  uint8: Uint8Array, int8: Int8Array, uint16: Uint16Array, int16: Int16Array, uint32: Uint32Array, int32: Int32Array,
  uint64: BigUint64Array, int64: BigInt64Array, float32: Float32Array, float64: Float64Array,
};

/** @typedef {(x: number, y: number) => string} Square gives the value at a pixel of the image */

/**
 * @param {string} path
 * @returns {Promise<Square>}
 */
async function fetchSquare(path) {
  const response = await request(path);
  const numbers = (/** @type {string} */ name) => (response.headers.get(name) ?? "").split(",").map(Number);
  const [[left, top, width, height], [rows, columns]] = [numbers("Subband-Region"), numbers("Subband-Shape")];
  const samples = new arrayTypes[response.headers.get("Subband-Dtype") ?? ""](await response.arrayBuffer());
  return (x, y) => {
    // A subsampled band has fewer samples than the square has pixels.
    const value = samples[Math.floor(((y - top) * rows) / height) * columns + Math.floor(((x - left) * columns) / width)];
    return typeof value === "number" && !Number.isInteger(value) ? significant(value, 7) : (value?.toLocaleString("en") ?? "–");
  };
}

/**
 * @param {import("../types/openseadragon").Viewer} viewer
 * @param {string} id
 * @param {{width: number, height: number}} size
 * @param {() => URLSearchParams} shown gives the options of the picture, with its bands
 */
export function showValuesUnderPointer(viewer, id, size, shown) {
  const readout = find("#pointer", HTMLElement);
  /** @type {Map<string, Square>} */
  const squares = new Map();
  /** @type {{x: number, y: number} | null} The latest pixel that is yet to be shown. */
  let wanted = null;
  let busy = false;

  /**
   * @param {string} band
   * @param {number} x
   * @param {number} y
   */
  async function valueAt(band, x, y) {
    const options = new URLSearchParams(shown());
    options.set("bands", band);
    const path = `/v1/images/${id}/pixels?format=raw&region=${x - (x % side)},${y - (y % side)},${side},${side}&${options}`;
    const square = squares.get(path) ?? (await fetchSquare(path));
    if (squares.size >= mostSquares) squares.clear();
    squares.set(path, square);
    return `b${band} ${square(x, y)}`;
  }

  /** @param {import("../types/openseadragon").Point} at in the viewport */
  async function show(at) {
    const pixel = viewer.world.getItemAt(0)?.viewportToImageCoordinates(at).apply(Math.floor);
    if (!pixel || pixel.x < 0 || pixel.y < 0 || pixel.x >= size.width || pixel.y >= size.height) return;
    wanted = pixel;
    if (busy) return;
    for (busy = true; wanted; ) {
      const { x, y } = wanted;
      wanted = null;
      const bands = [...new Set(shown().get("bands")?.split(","))];
      const values = await Promise.all(bands.map((band) => valueAt(band, x, y))).catch((error) => [messageOf(error)]);
      readout.textContent = [`x ${x}, y ${y}`, ...values].join(" · ");
    }
    busy = false;
  }

  /** @param {PointerEvent} event */
  function follow({ clientX, clientY }) {
    const { left, top } = viewer.element.getBoundingClientRect();
    show(viewer.viewport.pointFromPixel(new window.OpenSeadragon.Point(clientX - left, clientY - top), true));
  }

  viewer.element.addEventListener("pointermove", follow, true);
  viewer.element.addEventListener("pointerdown", follow, true);
  viewer.addHandler("animation-finish", () => {
    if (viewer.canvas.matches(":focus-visible:not(:hover)")) show(viewer.viewport.getCenter());
  });
}
