// Outlines the address's region on the picture, and lets the user draw another.
import { change, follow, valueOf } from "./address.js";
import { find } from "./common.js";
import { size, viewer } from "./viewer.js";

/** @typedef {import("../types/openseadragon").Point} Point */

const field = find("#region", HTMLInputElement);
const [draw, whole] = [find("#draw", HTMLElement), find("#whole", HTMLElement)];
const outline = find("#overlay .outline", SVGRectElement);

/** @type {Point | null} Where a drag began. */
let start = null;
/** The region that it has come to. */
let drawn = "";

/** @param {string} region */
function show(region) {
  const numbers = region.split(",").map(Number);
  const valid = numbers.length === 4 && numbers.every(Number.isInteger) && numbers[2] > 0 && numbers[3] > 0;
  outline.toggleAttribute("hidden", !valid);
  if (valid) ["x", "y", "width", "height"].forEach((name, i) => outline.setAttribute(name, String(numbers[i])));
}

/** @param {boolean} on */
function arm(on) {
  draw.ariaPressed = String(on);
  viewer.element.classList.toggle("drawing", on);
}

/**
 * The corner of a pixel that is nearest to a place in the viewer.
 * @param {Point} position
 */
function cornerAt(position) {
  const at = viewer.viewport.viewerElementToImageCoordinates(position);
  const within = (/** @type {number} */ value, /** @type {number} */ most) => Math.min(Math.max(Math.round(value), 0), most);
  return new window.OpenSeadragon.Point(within(at.x, size.width), within(at.y, size.height));
}

/** @param {Point} position */
function stretchTo(position) {
  if (!start) return;
  const end = cornerAt(position);
  if (end.x === start.x || end.y === start.y) return;
  drawn = [Math.min(start.x, end.x), Math.min(start.y, end.y), Math.abs(end.x - start.x), Math.abs(end.y - start.y)].join();
  field.value = drawn;
  show(drawn);
}

viewer.addHandler("canvas-press", ({ position, originalEvent }) => {
  const wanted = draw.ariaPressed === "true" || (originalEvent instanceof MouseEvent && originalEvent.shiftKey);
  [start, drawn] = [wanted && viewer.isOpen() ? cornerAt(position) : null, ""];
});
viewer.addHandler("canvas-drag", (event) => {
  event.preventDefaultAction = start !== null;
  stretchTo(event.position);
});
viewer.addHandler("canvas-release", ({ position }) => {
  stretchTo(position);
  if (drawn) {
    arm(false);
    change({ region: drawn });
  }
  [start, drawn] = [null, ""];
});
draw.addEventListener("click", () => arm(draw.ariaPressed !== "true"));
addEventListener("keydown", ({ key }) => key === "Escape" && arm(false));
whole.addEventListener("click", () => {
  change({ region: "" });
  field.focus();
});
follow(() => {
  whole.hidden = valueOf("region") === "";
  show(valueOf("region"));
});
