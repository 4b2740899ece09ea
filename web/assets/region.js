// Draws the region on the picture, and keeps it the same as the form's.
import { find } from "./common.js";

/** @typedef {import("../types/openseadragon").Viewer} Viewer */
/** @typedef {import("../types/openseadragon").Point} Point */

/**
 * @param {Viewer} viewer
 * @param {{width: number, height: number}} size
 * @param {() => void} ask is called when the user has settled on a region
 */
export function drawRegions(viewer, size, ask) {
  const field = find("#region", HTMLInputElement);
  const [draw, whole] = [find("#draw", HTMLElement), find("#whole", HTMLElement)];
  const outline = document.createElement("div");
  outline.className = "outline";
  /** @type {Point | null} */
  let start = null;

  function show() {
    const [x, y, width, height] = field.value.split(",").map(Number);
    const image = viewer.world.getItemAt(0);
    whole.hidden = field.value === "";
    viewer.clearOverlays();
    if (image && width > 0 && height > 0) viewer.addOverlay(outline, image.imageToViewportRectangle(x, y, width, height));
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
    if (!start) return false;
    const end = cornerAt(position);
    if (end.x === start.x || end.y === start.y) return false;
    field.value = [Math.min(start.x, end.x), Math.min(start.y, end.y), Math.abs(end.x - start.x), Math.abs(end.y - start.y)].join();
    show();
    return true;
  }

  let stretched = false;
  viewer.addHandler("canvas-press", ({ position, originalEvent }) => {
    const wanted = draw.ariaPressed === "true" || (originalEvent instanceof MouseEvent && originalEvent.shiftKey);
    [start, stretched] = [wanted && viewer.isOpen() ? cornerAt(position) : null, false];
  });
  viewer.addHandler("canvas-drag", (event) => {
    event.preventDefaultAction = start !== null;
    stretched = stretchTo(event.position) || stretched;
  });
  viewer.addHandler("canvas-release", ({ position }) => {
    if (stretchTo(position) || stretched) {
      arm(false);
      ask();
    }
    [start, stretched] = [null, false];
  });
  viewer.addHandler("open", show);
  field.addEventListener("input", show);
  draw.addEventListener("click", () => arm(draw.ariaPressed !== "true"));
  addEventListener("keydown", ({ key }) => key === "Escape" && arm(false));
  whole.addEventListener("click", () => {
    field.value = "";
    show();
    field.focus();
    ask();
  });
}
