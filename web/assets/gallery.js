import { find } from "./common.js";
import { countOf, loadSelection, saveSelection } from "./selection.js";

function boxes() {
  return [...document.querySelectorAll(".gallery input")].filter((box) => box instanceof HTMLInputElement);
}

function show() {
  const selection = loadSelection();
  for (const box of boxes()) box.checked = selection.has(box.value);
  const run = find("#run-selected", HTMLElement);
  run.textContent = `Run a job on the ${countOf(selection)} selected`;
  run.hidden = find("#select-none", HTMLElement).hidden = selection.size === 0;
}

/**
 * @param {HTMLInputElement[]} changed
 * @param {boolean} ticked
 */
function select(changed, ticked) {
  const selection = loadSelection();
  const search = find("#gallery", HTMLElement).dataset.search ?? "";
  for (const { value, dataset } of changed) {
    if (ticked) selection.set(value, { name: dataset.name ?? "", search, files: Number(dataset.files) });
    else selection.delete(value);
  }
  saveSelection(selection);
}

document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLInputElement && target.matches(".gallery input")) select([target], target.checked);
  else if (target === document.getElementById("select-page")) select(boxes(), true);
  else if (target === document.getElementById("select-none")) saveSelection(new Map());
  show();
});
document.addEventListener("htmx:after:swap", show);
addEventListener("pageshow", show);
show();
