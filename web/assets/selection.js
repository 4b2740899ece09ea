// The images that are ticked in the gallery. A tab keeps them from page to page, and from search to search.
import { prefix } from "./common.js";

/** @typedef {{name: string, search: string, files: number}} Tick It stands for those of an image's files that the search found. */

const key = `subband selection ${prefix}`;

/** @returns {Map<string, Tick>} by id */
export function loadSelection() {
  return new Map(JSON.parse(sessionStorage.getItem(key) ?? "[]"));
}

/** @param {Map<string, Tick>} selection */
export function saveSelection(selection) {
  sessionStorage.setItem(key, JSON.stringify([...selection]));
}

/** @param {Map<string, Tick>} selection */
export function countOf(selection) {
  return [...selection.values()].reduce((sum, { files }) => sum + files, 0).toLocaleString("en");
}
