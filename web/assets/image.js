// An image's page: its parts, and the controls that choose the picture.
import { change, follow, valueOf } from "./address.js";
import { find, say } from "./common.js";
import { bindFields, fill } from "./fields.js";
import { keepFilled, keepLoaded, retry } from "./parts.js";
import { readValuesOf } from "./pointer.js";
import "./region.js";
import { hidePicture, id, showPicture, viewer } from "./viewer.js";
import { drawZones } from "./zones.js";

/** @typedef {import("./viewer.js").Look} Look */

const [low, high, nodata] = ["#low", "#high", "#nodata"].map((selector) => find(selector, HTMLInputElement));
const channels = Array.from(document.querySelectorAll(".channel"), (label) => ({ label, select: find("select", HTMLSelectElement, label) }));
const mode = /** @type {HTMLSelectElement | null} */ (document.getElementById("mode"));

/** @type {Look | null} The latest that loaded. */
let look = null;

/** @param {number} value */
const rounded = (value, digits = 6) => String(Number(value.toPrecision(digits)));

/**
 * @param {Element} field
 * @param {string} text
 */
const caption = (field, text) => say(find("span", HTMLElement, field.closest("label") ?? document), text);

/** @param {Look} look */
function fillControls({ bands, window, inverted, unit, nodata: declared }) {
  const inUnit = unit && ` (${unit})`;
  [low, high].forEach((field, i) => {
    fill(field, rounded(window[i], valueOf("window").includes(",") ? 12 : 6));
    caption(field, `${inverted === (i === 0) ? "White" : "Black"} at${inUnit}`);
  });
  caption(nodata, `No-data value${inUnit}`);
  nodata.placeholder = declared;
  if (mode) mode.value = bands.length > 1 ? "3" : "1";
  channels.forEach(({ label, select }, i) => {
    label.toggleAttribute("hidden", i >= bands.length || bands.length > 3); // CMYK has no bands to choose.
    select.value = bands[i]?.key ?? "";
    if (i === 0) caption(select, bands.length > 1 ? "Red" : "Band");
  });
}

/** @param {string[]} keys */
function showBands(keys) {
  // A product's bands measure different things, so a window that suits one does not suit the next.
  const keepsWindow = valueOf("window") === "auto" || !("product" in viewer.element.dataset);
  change({ bands: keys.join(), ...(keepsWindow ? {} : { window: "" }) });
}

mode?.addEventListener("change", () => {
  const all = Array.from(channels[0].select.options, (option) => option.value);
  if (mode.value === "1") showBands([channels[0].select.value]);
  else showBands(look?.usualIsRGB ? [] : all.slice(0, 3));
});
for (const { select } of channels) {
  select.addEventListener("change", () => {
    const shown = channels.slice(0, Number(mode?.value ?? 1)).map((channel) => channel.select);
    // No band can be shown twice, so a channel that had this one takes the band that is left over.
    const twin = shown.find((other) => other !== select && other.value === select.value);
    const known = [...(look?.bands ?? []).map((band) => band.key), ...Array.from(select.options, (option) => option.value)];
    if (twin) twin.value = known.find((key) => shown.every((other) => other.value !== key)) ?? "";
    showBands(shown.map((other) => other.value));
  });
}
for (const field of [low, high]) {
  field.addEventListener("change", () => {
    change({ window: low.value && high.value && `${low.valueAsNumber},${high.valueAsNumber}` });
    if (look && !field.value) fillControls(look);
  });
}
find("#stretch", HTMLElement).addEventListener("click", () => change({ window: "auto" }));
find("#reset", HTMLElement).addEventListener("click", () => change({ bands: "", window: "" }));
find("#heat", HTMLElement).addEventListener("click", () => change({ heat: valueOf("heat") ? "" : "true" }));
find("#question", HTMLElement).addEventListener("submit", retry);
document.addEventListener("reconnected", retry);

/**
 * Carries numbers of the address from stored values to the file's units, or back. Those that a lookup table maps are dropped.
 * @param {string} name
 * @param {boolean} toUnits
 */
function converted(name, toUnits) {
  const numbers = valueOf(name).replace("−", "-").split(",").map(Number);
  if (!valueOf(name) || numbers.some(Number.isNaN)) return valueOf(name);
  if (!look?.rescale) return "";
  const { scale, offset } = look.rescale;
  return numbers.map((v) => (toUnits ? v * scale + offset : (v - offset) / scale)).sort((a, b) => a - b).map((v) => rounded(v, 12)).join();
}

bindFields(find(".workbench", HTMLElement), (entry) => {
  if (!("rescale" in entry)) return entry;
  return { ...entry, window: converted("window", entry.rescale === ""), nodata: converted("nodata", entry.rescale === "") };
});

const frame = document.getElementById("frame");
const sayFrame = () => frame instanceof HTMLInputElement && say(find("#frame-number", HTMLElement), frame.value);
frame?.addEventListener("input", sayFrame);
follow(() => {
  sayFrame();
  say(find("#heat", HTMLElement), valueOf("heat") ? "Hide the map" : "Draw the map");
  document.getElementById("heat-band")?.toggleAttribute("hidden", valueOf("expression") !== "");
});

function offerRemedies() {
  const advice = Array.from(document.querySelectorAll(".notice"), (notice) => notice.textContent).join();
  for (const label of document.querySelectorAll("[data-remedy]")) {
    const name = find("[name]", HTMLElement, label).getAttribute("name") ?? "";
    label.toggleAttribute("hidden", valueOf(name) === "" && !advice.includes(`“${label.getAttribute("data-remedy")}: `));
  }
}

const base = `/images/${id}`;
const reading = ["frame", "bands", "color", "rescale", "nodata", "partial"];
const counting = [...reading, "valid", "region", "expression", "mask"];

keepLoaded({
  path: `${base}/look`,
  names: [...reading, "window"],
  begin: () => readValuesOf(null),
  show(body) {
    look = /** @type {Look} */ (JSON.parse(body));
    showPicture(look);
    fillControls(look);
    readValuesOf(look);
  },
  fail(cause) {
    hidePicture(cause);
    const typed = valueOf("window").split(",");
    if (typed.length === 2) [low, high].forEach((field, i) => fill(field, typed[i]));
  },
});
keepFilled(find("#statistics", HTMLElement), { path: `${base}/statistics`, names: [...counting, "exact"] }, offerRemedies);
keepFilled(find("#downloads", HTMLElement), { path: `${base}/downloads`, names: [...counting, "exact", "window"] });
keepFilled(find("#heatmap", HTMLElement), {
  path: `${base}/heatmap`, names: [...counting, "exact", "statistic", "band", "across"], wanted: () => valueOf("heat") !== "",
});
keepFilled(find("#zones", HTMLElement), {
  path: `${base}/zones`, names: [...counting, "zones", "zones_crs", "all_touched"], wanted: () => valueOf("zones") !== "",
}, drawZones);
