// Takes a file of zones, and draws them on the picture where the server placed them.
import { change, follow, valueOf } from "./address.js";
import { find, messageOf, request, say } from "./common.js";
import { id, viewer, zoomAround } from "./viewer.js";

const chooser = find("#zones-file", HTMLInputElement);
const refusal = find("#zones-refusal", HTMLElement);
const list = find("#zones", HTMLElement);
const shapes = find("#zone-shapes", SVGGElement);

/** Moves the outlines that came with the list onto the picture. */
export function drawZones() {
  const group = document.createDocumentFragment();
  for (const shape of list.querySelector("template")?.content.querySelectorAll("g") ?? []) group.append(shape);
  shapes.replaceChildren(group);
  markChosen();
}

function markChosen() {
  for (const marked of document.querySelectorAll("[data-zone].chosen")) marked.classList.remove("chosen");
  for (const chosen of document.querySelectorAll(`[data-zone="${CSS.escape(valueOf("zone"))}"]`)) chosen.classList.add("chosen");
}

let latest = 0;

/** @param {File} file */
async function take(file) {
  const mine = ++latest;
  try {
    const stored = await (await request(`/images/${id}/zones?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file })).json();
    if (mine === latest) change({ zones: stored.id, zones_crs: "", zone: "" });
  } catch (error) {
    if (mine === latest) say(refusal, `${file.name}: ${messageOf(error)}`);
  }
}

chooser.addEventListener("change", () => {
  if (chooser.files?.[0]) take(chooser.files[0]);
  chooser.value = ""; // so that the same file can be chosen again once it is mended
});
find("#no-zones", HTMLElement).addEventListener("click", () => {
  change({ zones: "", zones_crs: "", all_touched: "", zone: "" });
  chooser.focus();
});
list.addEventListener("click", ({ target }) => {
  const zone = target instanceof HTMLButtonElement && target.closest("tbody")?.dataset.zone;
  if (!zone) return;
  const shape = find(`[data-zone="${zone}"]`, SVGGElement, shapes);
  change(shape.querySelector("path") ? { zone, zoom: zoomAround(shape.getBBox()) } : { zone });
  viewer.element.scrollIntoView({ block: "nearest" });
});
follow(() => {
  say(refusal, "");
  for (const control of document.querySelectorAll(".with-zones")) control.toggleAttribute("hidden", valueOf("zones") === "");
  markChosen();
});
