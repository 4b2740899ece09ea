// The picture of an image's page, with its zoom and what is drawn over it.
import { follow, note, valueOf } from "./address.js";
import { find, messageOf, prefix, request, say, significant } from "./common.js";

/** @typedef {{scale: number, offset: number}} Linear */

/**
 * @typedef {object} Look is the look of look.go
 * @property {{id: string}} tiles
 * @property {string} tileFormat
 * @property {boolean} categorical
 * @property {{key: string, name: string, origin: number[], step: number[], lattice: Linear | null}[]} bands
 * @property {boolean} usualIsRGB
 * @property {number[]} window
 * @property {boolean} inverted
 * @property {string} values
 * @property {string} unit
 * @property {Linear | null} rescale
 * @property {string} nodata
 */

const { OpenSeadragon } = window;
const element = find("#viewer", HTMLElement);
const state = find("#viewer-state", HTMLElement);
const overlay = find("#overlay", SVGSVGElement);

export const id = element.dataset.image ?? "";
export const size = { width: Number(element.dataset.width), height: Number(element.dataset.height) };
export const viewer = OpenSeadragon({
  element, drawer: "canvas", showNavigationControl: false, preserveViewport: true, imageLoaderLimit: 4,
  maxZoomPixelRatio: 40, minZoomImageRatio: 0.8, animationTime: 0.4, timeout: 120_000,
  subPixelRoundingForTransparency: { "*": OpenSeadragon.SUBPIXEL_ROUNDING_OCCURRENCES.ALWAYS }, // or seams show between PNG tiles
  gestureSettingsMouse: { clickToZoom: false, dblClickToZoom: true },
});
const { viewport } = viewer;
viewer.canvas.role = "application";
viewer.canvas.ariaLabel = "The picture. The arrow keys move it, and + and - zoom.";
viewer.canvas.append(overlay);

/** @type {Look | null} */
let shown = null;
let broken = false;

/** @param {Look} look */
export function showPicture(look) {
  const same = !broken && look.tiles.id === shown?.tiles.id;
  [shown, broken] = [look, false];
  // Opening would empty the viewer for a moment, and a zoom in that moment would lose its place.
  if (!same) viewer.addTiledImage({ tileSource: /** @type {any} */ ({ ...look.tiles, tileFormat: look.tileFormat }) });
}

/** @param {string} cause */
function report(cause) {
  broken = true;
  state.classList.add("bad");
  say(state, cause);
}

/** @param {string} cause */
export function hidePicture(cause) {
  viewer.close();
  overlay.classList.remove("placed");
  report(cause);
}

viewer.addHandler("add-item-failed", ({ message }) => report(message));
viewer.addHandler("tile-loaded", () => {
  if (broken) return;
  state.classList.remove("bad");
  say(state, "");
});
viewer.addHandler("tile-load-failed", async ({ tile, tiledImage }) => {
  if (broken || tiledImage !== viewer.world.getItemAt(0)) return;
  report("A part of the picture did not load.");
  // An image that fails tells nothing of why.
  await request(String(tile.getUrl()).slice(prefix.length)).catch((error) => broken && report(messageOf(error)));
});
document.addEventListener("reconnected", () => broken && shown && viewer.isOpen() && showPicture(shown));

// The viewer would flip and turn the picture by these keys, and nothing else on the page would follow.
viewer.addHandler("canvas-key", (event) => {
  const { keyCode } = /** @type {KeyboardEvent} */ (event.originalEvent); // which is what the viewer goes by
  if ("FR".includes(String.fromCharCode(keyCode))) event.preventDefaultAction = true;
});

/**
 * A unit of the viewport is the image's width.
 * @param {import("../types/openseadragon").Rect} bounds
 */
const inPixels = ({ x, y, width, height }) => [x, y, width, height].map((value) => value * size.width);

function followViewport() {
  const seen = inPixels(viewport.getBounds(true));
  const zoom = viewport.getContainerSize().x / seen[2];
  overlay.setAttribute("viewBox", seen.join(" "));
  overlay.classList.toggle("placed", viewer.isOpen());
  say(find("#zoom", HTMLElement), `${significant(100 * zoom, 3)}%`);
  // Close up, a pixel is a square. Classes are never blended.
  viewer.drawer.setImageSmoothingEnabled(zoom < 2 && !shown?.categorical);
}

/** @param {number[]} rectangle in pixels */
const zoomOf = (rectangle) => rectangle.map((value) => Math.round(100 * value) / 100).join();

/** The address's zoom that the viewport was last at, and where that put it. Screens differ in shape, so the two do too. */
let placed = { zoom: "", seen: "" };

function place() {
  const zoom = valueOf("zoom");
  const [x, y, width, height] = zoom.split(",").map((value) => Number(value) / size.width);
  if (width > 0 && height > 0 && Number.isFinite(x + y + width + height)) {
    viewport.fitBoundsWithConstraints(new OpenSeadragon.Rect(x, y, width, height), true);
  } else viewport.goHome(true);
  placed = { zoom, seen: zoomOf(inPixels(viewport.getBounds())) };
  followViewport();
}

/** @param {DOMRect} box in pixels, which is to be seen with some of its surroundings */
export function zoomAround({ x, y, width, height }) {
  const margin = Math.max(width, height, 32) / 2;
  return zoomOf([x - margin, y - margin, width + 2 * margin, height + 2 * margin]);
}

viewer.addHandler("viewport-change", followViewport);
viewer.world.addHandler("add-item", () => {
  const { world } = viewer;
  if (world.getItemCount() === 1) return place();
  world.removeItem(world.getItemAt(0));
  followViewport();
});
viewer.addHandler("after-resize", () => queueMicrotask(() => viewer.isOpen() && place()));
viewer.addHandler("animation-finish", () => {
  const seen = zoomOf(inPixels(viewport.getBounds()));
  if (!viewer.isOpen() || seen === placed.seen) return;
  placed = { zoom: seen === zoomOf(inPixels(viewport.getHomeBounds())) ? "" : seen, seen };
  note({ zoom: placed.zoom });
});
follow(() => viewer.isOpen() && placed.zoom !== valueOf("zoom") && place());

find("#zoom-in", HTMLElement).addEventListener("click", () => viewport.zoomBy(2).applyConstraints());
find("#zoom-out", HTMLElement).addEventListener("click", () => viewport.zoomBy(0.5).applyConstraints());
find("#fit", HTMLElement).addEventListener("click", () => viewport.goHome());
