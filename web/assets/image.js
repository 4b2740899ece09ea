// An image's page: the viewer, and the controls that say what it shows.
import { find, messageOf, prefix, request, say, significant } from "./common.js";
import { showValuesUnderPointer } from "./pointer.js";
import { drawRegions } from "./region.js";

const element = find("#viewer", HTMLElement);
const state = find("#viewer-state", HTMLElement);
const question = find("#question", HTMLFormElement);
const [low, high] = [find("#low", HTMLInputElement), find("#high", HTMLInputElement)];
const channels = Array.from(document.querySelectorAll(".channel"), (label) => ({ label, select: find("select", HTMLSelectElement, label) }));
const mode = channels.length > 0 ? find("#mode", HTMLSelectElement) : null;
const id = element.dataset.image ?? "";

const viewer = window.OpenSeadragon({
  element, drawer: "canvas", showNavigationControl: false, preserveViewport: true, imageLoaderLimit: 4,
  maxZoomPixelRatio: 40, minZoomImageRatio: 0.8, animationTime: 0.4, timeout: 120_000,
  gestureSettingsMouse: { clickToZoom: false, dblClickToZoom: true },
});
viewer.canvas.role = "application";
viewer.canvas.ariaLabel = "The picture. The arrow keys move it, and + and - zoom.";

/** What the user chose. An empty value leaves it to the server. */
const chosen = { bands: "", window: "" };
/** The options of the picture that is shown. */
let shown = new URLSearchParams();
let turn = 0;
let broken = false;

/** The options that the picture shares with the statistics. */
function sharedOptions() {
  const fields = new FormData(question);
  return new URLSearchParams(["frame", "rescale", "partial"].filter((name) => fields.has(name)).map((name) => [name, String(fields.get(name))]));
}

async function open() {
  const mine = ++turn;
  const options = sharedOptions();
  for (const [name, value] of Object.entries(chosen)) if (value) options.set(name, value);
  broken = false;
  try {
    /** @type {{bands: number[], window: number[]}} */
    const view = await (await request(`/iiif/3/${id}/view.json?${options}`)).json();
    const info = await (await request(`/iiif/3/${id}/info.json?${options}`)).json();
    if (mine !== turn) return;
    // Behind a proxy that does not say who it is, the server's idea of its own address may be wrong.
    info.id = prefix + info.id.slice(info.id.lastIndexOf("/iiif/3/"));
    viewer.open(info);
    fillControls(view);
    shown = sharedOptions();
    shown.set("bands", view.bands.join());
  } catch (error) {
    if (mine === turn) fail(messageOf(error));
  }
}

/** @param {string} cause */
function fail(cause) {
  broken = true;
  state.classList.add("bad");
  say(state, cause);
}

/** @param {{bands: number[], window: number[]}} view */
function fillControls({ bands, window }) {
  [low.value, high.value] = window.map((value) => String(Number(value.toPrecision(6))));
  const asked = find("#bands", HTMLInputElement);
  const changed = asked.value !== bands.join();
  asked.value = bands.join();
  if (changed && "fewBands" in question.dataset) question.requestSubmit();
  if (mode) mode.value = String(bands.length);
  channels.forEach(({ label, select }, i) => {
    label.toggleAttribute("hidden", i >= bands.length);
    select.value = String(bands[i] ?? Math.min(i + 1, select.length));
    if (i === 0) find("span", HTMLElement, label).textContent = bands.length > 1 ? "Red" : "Band";
  });
}

/** @param {Partial<typeof chosen>} change */
function choose(change) {
  Object.assign(chosen, change);
  open();
}

viewer.addHandler("open-failed", ({ message }) => fail(message));
viewer.addHandler("tile-loaded", () => {
  if (broken) return;
  state.classList.remove("bad");
  say(state, "");
});
viewer.addHandler("tile-load-failed", async ({ tile }) => {
  if (broken) return;
  fail("A part of the picture did not load.");
  // An image that fails tells nothing of why.
  await request(String(tile.getUrl()).slice(prefix.length)).catch((error) => fail(messageOf(error)));
});
viewer.addHandler("viewport-change", () => {
  const zoom = viewer.world.getItemAt(0)?.viewportToImageZoom(viewer.viewport.getZoom(true));
  if (!zoom) return;
  say(find("#zoom", HTMLElement), `${significant(100 * zoom, 3)}%`);
  viewer.drawer.setImageSmoothingEnabled(zoom < 2); // Close up, a pixel is a square.
});

/**
 * @param {string} selector
 * @param {string} type
 * @param {() => void} handle
 */
function on(selector, type, handle) {
  for (const target of document.querySelectorAll(selector)) target.addEventListener(type, handle);
}

on("#zoom-in", "click", () => viewer.viewport.zoomBy(2).applyConstraints());
on("#zoom-out", "click", () => viewer.viewport.zoomBy(0.5).applyConstraints());
on("#fit", "click", () => viewer.viewport.goHome());
on("#mode, .channel select", "change", () => choose({ bands: channels.slice(0, Number(mode?.value)).map(({ select }) => select.value).join() }));
on("#low, #high", "change", () => choose({ window: low.value && high.value && `${low.valueAsNumber},${high.valueAsNumber}` }));
on("#stretch", "click", () => choose({ window: "auto" }));
on("#reset", "click", () => choose({ bands: "", window: "" }));
on("#frame", "input", () => {
  find("#frame-number", HTMLElement).textContent = find("#frame", HTMLInputElement).value;
  open();
});
on("#rescale", "change", () => choose({ window: "" }));
on("#frame, #question [type=checkbox]", "change", () => question.requestSubmit());

const gridForm = find("#grid-form", HTMLFormElement);
const redrawHeatMap = () => document.querySelector("#heatmap :is(.heat, .bad)") && gridForm.requestSubmit();
question.addEventListener("submit", redrawHeatMap);
gridForm.addEventListener("change", redrawHeatMap);
document.addEventListener("reconnected", () => broken && open());

const size = { width: Number(element.dataset.width), height: Number(element.dataset.height) };
drawRegions(viewer, size, () => question.requestSubmit());
showValuesUnderPointer(viewer, id, size, () => shown);
open();
