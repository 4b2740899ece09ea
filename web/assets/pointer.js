// Shows the decoded values under the pointer, or for the keyboard those in the middle of the view.
import { find, messageOf, request, significant } from "./common.js";
import { id, size, viewer } from "./viewer.js";

/** @typedef {import("./viewer.js").Look} Look */

/** Samples come in squares, so that a moving pointer seldom waits. */
const side = 64;
const mostSquares = 256;

/** @type {Record<string, new (buffer: ArrayBuffer) => ArrayLike<number | bigint>>} */
const arrayTypes = {
  uint8: Uint8Array, int8: Int8Array, uint16: Uint16Array, int16: Int16Array, uint32: Uint32Array, int32: Int32Array,
  uint64: BigUint64Array, int64: BigInt64Array, float32: Float32Array, float64: Float64Array,
};

const readout = find("#pointer", HTMLElement);
/** @type {Map<string, {samples: ArrayLike<number | bigint>, columns: number}>} */
const squares = new Map();
/** @type {Look | null} */
let look = null;
/** @type {{x: number, y: number} | null} */
let pixel = null;
let busy = false;

/** @param {number} bits of a half-precision float, for which not every browser has an array */
function fromHalf(bits) {
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  const magnitude = exponent === 31 ? (fraction ? NaN : Infinity) : 2 ** (Math.max(exponent, 1) - 15) * (fraction + Math.sign(exponent));
  return bits >> 15 ? -magnitude : magnitude;
}

/** @param {string} path */
async function fetchSquare(path) {
  const response = await request(path);
  const [type, bytes] = [response.headers.get("Subband-Dtype") ?? "", await response.arrayBuffer()];
  return {
    samples: type === "float16" ? Array.from(new Uint16Array(bytes), fromHalf) : new arrayTypes[type](bytes),
    columns: Number(response.headers.get("Subband-Shape")?.split(",")[1]),
  };
}

/**
 * Finds the square that holds a pixel, along one axis. It starts where a sample does, which for a subsampled band is not at every pixel.
 * @param {number} at
 * @param {number} origin
 * @param {number} step
 */
function locate(at, origin, step) {
  const lowest = Math.ceil(origin / step);
  const sample = Math.max(Math.floor((at + origin) / step), lowest);
  const first = sample - ((sample - lowest) % side);
  return { start: first * step - origin, length: side * step, index: sample - first };
}

/**
 * @param {Look} look
 * @param {Look["bands"][0]} band
 * @param {{x: number, y: number}} pixel
 */
async function valueAt({ values, unit }, { key, name, origin, step, lattice }, { x, y }) {
  const [across, down] = [locate(x, origin[0], step[0]), locate(y, origin[1], step[1])];
  const path = `/v1/images/${id}/pixels?format=raw&region=${[across.start, down.start, across.length, down.length]}&bands=${key}&${values}`;
  const square = squares.get(path) ?? (await fetchSquare(path));
  if (squares.size >= mostSquares) squares.clear();
  squares.set(path, square);
  let value = square.samples[down.index * square.columns + across.index];
  if (value === undefined || Number.isNaN(value)) return `${name} no data`;
  if (lattice) value = Math.round((Number(value) - lattice.offset) / lattice.scale) * lattice.scale + lattice.offset;
  return `${name} ${typeof value === "number" && !Number.isInteger(value) ? significant(value, 7) : value.toLocaleString("en")} ${unit}`.trim();
}

async function show() {
  if (pixel && !look) readout.textContent = `x ${pixel.x}, y ${pixel.y}`;
  if (busy || !pixel || !look) return;
  const [at, of] = [pixel, look];
  busy = true;
  const values = await Promise.all(of.bands.map((band) => valueAt(of, band, at))).catch((error) => [messageOf(error)]);
  busy = false;
  if (of === look) {
    const spans = [`x ${at.x}, y ${at.y}`, ...values].map((textContent) => Object.assign(document.createElement("span"), { textContent }));
    readout.replaceChildren(...spans.flatMap((span) => [" · ", span]).slice(1));
  }
  if (of !== look || at !== pixel) show();
}

/** @param {Look | null} next is null while it loads, and the values of the one before must not show */
export function readValuesOf(next) {
  look = next;
  show();
}

/** @param {import("../types/openseadragon").Point} point in the viewport */
function pointAt(point) {
  const at = viewer.world.getItemAt(0)?.viewportToImageCoordinates(point).apply(Math.floor);
  if (!at || at.x < 0 || at.y < 0 || at.x >= size.width || at.y >= size.height) return;
  pixel = at;
  show();
}

/** @param {PointerEvent} event */
function follow({ clientX, clientY }) {
  const { left, top } = viewer.element.getBoundingClientRect();
  pointAt(viewer.viewport.pointFromPixel(new window.OpenSeadragon.Point(clientX - left, clientY - top), true));
}

viewer.element.addEventListener("pointermove", follow, true);
viewer.element.addEventListener("pointerdown", follow, true);
viewer.addHandler("animation-finish", () => {
  if (viewer.canvas.matches(":focus-visible:not(:hover)")) pointAt(viewer.viewport.getCenter());
});
