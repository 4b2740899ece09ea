// The rows of the upload page.
import { find, prefix, quantity } from "./common.js";

/** Rows of stored files make way beyond this, so that a folder of thousands stays quick. */
const mostStoredRows = 200;

const rows = find("#rows", HTMLElement);
/** @type {Row[]} */
const storedRows = [];

export class Row {
  /**
   * @param {string} name
   * @param {number} [size]
   */
  constructor(name, size) {
    this.element = /** @type {HTMLElement} */ (find("li", HTMLElement, find("#row", HTMLTemplateElement).content).cloneNode(true));
    this.link = find(".name", HTMLAnchorElement, this.element);
    this.progress = find("progress", HTMLProgressElement, this.element);
    this.state = find(".state", HTMLElement, this.element);
    const cut = name.lastIndexOf("/") + 1;
    if (cut > 0) this.link.append(Object.assign(document.createElement("span"), { className: "folder", textContent: name.slice(0, cut) }));
    this.link.append(name.slice(cut));
    this.link.title = name;
    if (size !== undefined) find(".size", HTMLElement, this.element).textContent = quantity(size, "B");
    rows.append(this.element);
  }

  /** @param {number} share of the file that has gone */
  advance(share) {
    this.progress.value = share;
    this.state.textContent = share < 1 ? `${Math.floor(100 * share)}%` : "Checking…";
  }

  /**
   * @param {"stored" | "stacked" | "warned" | "failed"} outcome All but the first stay, and are listed first.
   * @param {string} text
   * @param {string} [image]
   */
  end(outcome, text, image) {
    this.element.className = outcome;
    this.progress.value = 1;
    this.state.textContent = text;
    if (image) this.link.href = `${prefix}/images/${image}`;
    if (outcome !== "stored") rows.prepend(this.element);
    else if (storedRows.push(this) > mostStoredRows) storedRows.shift()?.remove();
    return this;
  }

  remove() {
    this.element.remove();
  }
}
