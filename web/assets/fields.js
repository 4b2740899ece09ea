// Keeps the fields of an image's page the same as its address, but for one that the user is still editing.
import { change, follow, valueOf } from "./address.js";

/** @typedef {HTMLInputElement | HTMLSelectElement} Field */

/** A slider must rest for this many milliseconds before the page follows it. */
const rest = 120;

/** @type {EventTarget | null} */
let editing = null;

/**
 * @param {Field} field
 * @param {string} value
 */
export function fill(field, value) {
  if (field !== editing && field.value !== value) field.value = value;
}

/** @param {Field} field */
function defaultOf(field) {
  if (field instanceof HTMLSelectElement) return (Array.from(field.options).find((o) => o.defaultSelected) ?? field.options[0]).value;
  return field.type === "checkbox" ? String(field.defaultChecked) : field.defaultValue;
}

/**
 * What the address holds for a field, which is nothing for its default.
 * @param {Field} field
 */
function entryOf(field) {
  const value = field instanceof HTMLInputElement && field.type === "checkbox" ? String(field.checked) : field.value.trim();
  return { [field.name]: value === defaultOf(field) ? "" : value };
}

/**
 * Ties each named field to the value of that name.
 * @param {HTMLElement} page
 * @param {(entry: Record<string, string>) => Record<string, string>} complete adds what must change with a field
 */
export function bindFields(page, complete) {
  const fields = /** @type {Field[]} */ (Array.from(page.querySelectorAll("input[name], select[name]")));
  let sliding = 0;
  page.addEventListener("input", ({ target }) => (editing = target), true);
  page.addEventListener("change", () => (editing = null), true);
  page.addEventListener("focusout", () => (editing = null));
  page.addEventListener("submit", (event) => event.preventDefault());
  for (const field of fields) {
    if (field.type !== "range") {
      field.addEventListener("change", () => change(complete(entryOf(field))));
      continue;
    }
    for (const type of ["input", "change"]) {
      field.addEventListener(type, () => {
        const entry = entryOf(field);
        clearTimeout(sliding);
        sliding = setTimeout(() => change(entry, true), rest);
      });
    }
  }
  follow((travelled) => {
    if (travelled) {
      editing = null;
      clearTimeout(sliding);
    }
    for (const field of fields) {
      if (field instanceof HTMLInputElement && field.type === "checkbox") {
        field.checked = field.defaultChecked !== (valueOf(field.name) === String(!field.defaultChecked));
      } else fill(field, valueOf(field.name) || defaultOf(field));
    }
  });
}
