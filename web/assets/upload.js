// Sends each file by itself, so that each has its own progress and its own outcome.
import { causeOf, find, messageOf, prefix, quantity, request, say, unreachable } from "./common.js";

/** A browser opens six connections to a host, and the page's stream holds one. */
const atOnce = 4;
/** Rows of stored files make way beyond this, so that a folder of thousands stays quick. */
const mostRows = 200;

/** @typedef {{file: File, name: string}} Upload */
/** @typedef {{id: string, name: string, error?: {detail: string}}} Entry */

const drop = find("#drop", HTMLElement);
const rows = find("#rows", HTMLElement);
const summary = find("#summary", HTMLElement);
const results = find("#results", HTMLAnchorElement);
const retry = find("#retry", HTMLElement);

/** @type {Upload[]} */
const waiting = [];
/** @type {Map<Upload, Row>} Those that failed for the server's reasons, and may yet pass. */
const repeatable = new Map();
/** @type {Map<string, string>} The names of the stored images, by id. */
const stored = new Map();
let sending = 0;
let failed = 0;

class Row {
  /** @param {string} name */
  constructor(name) {
    this.element = /** @type {HTMLElement} */ (find("li", HTMLElement, find("#row", HTMLTemplateElement).content).cloneNode(true));
    this.link = find(".name", HTMLAnchorElement, this.element);
    this.progress = find("progress", HTMLProgressElement, this.element);
    this.state = find(".state", HTMLElement, this.element);
    this.link.textContent = this.link.title = name;
    rows.append(this.element);
    if (rows.childElementCount > mostRows + failed) rows.querySelector(".stored")?.remove();
  }

  /** @param {string} cause */
  fail(cause) {
    failed++;
    this.element.className = "failed";
    this.state.textContent = cause;
    rows.insertBefore(this.element, rows.querySelector(":scope > :not(.failed)"));
  }

  /** @param {Entry[]} entries One, or those of an archive. */
  settle(entries) {
    if (entries.length === 0) return this.fail("The archive holds no files.");
    const good = entries.filter((entry) => !entry.error);
    for (const { id, name } of good) stored.set(id, name);
    for (const { name, error } of entries) if (error) new Row(`${this.link.title}: ${name}`).fail(error.detail);
    this.element.className = "stored";
    this.progress.value = 1;
    this.state.textContent = entries.length > 1 || good.length === 0 ? `Stored ${good.length} of ${entries.length} files` : "Stored";
    if (good.length === 1) this.link.href = `${prefix}/images/${good[0].id}`;
  }
}

/**
 * Only XMLHttpRequest tells how much of a body has gone.
 * @param {Upload} upload
 * @param {Row} row
 * @returns {Promise<XMLHttpRequest>}
 */
function post({ file, name }, row) {
  return new Promise((resolve) => {
    const exchange = new XMLHttpRequest();
    exchange.upload.onprogress = ({ loaded, total }) => {
      row.progress.value = total ? loaded / total : 1;
      row.state.textContent = loaded < total ? `${Math.floor((100 * loaded) / total)}%` : "Checking…";
    };
    exchange.onloadend = () => resolve(exchange);
    exchange.open("POST", `${prefix}/v1/images?${new URLSearchParams({ name })}`);
    exchange.send(file);
  });
}

/** @param {Upload} upload */
async function send(upload) {
  const row = new Row(upload.name);
  find(".size", HTMLElement, row.element).textContent = quantity(upload.file.size, "B");
  const { status, responseText } = await post(upload, row);
  if (status === 200 || status === 201) {
    const answer = JSON.parse(responseText);
    return row.settle(answer.images ?? [answer]);
  }
  row.fail(status === 0 ? `${unreachable} Or the file could not be read.` : causeOf(status, responseText));
  if ([0, 401, 408, 429].includes(status) || status >= 500) repeatable.set(upload, row);
}

function advance() {
  while (sending < atOnce) {
    const upload = waiting.shift();
    if (!upload) break;
    sending++;
    send(upload).finally(() => {
      sending--;
      advance();
    });
  }
  const left = sending + waiting.length;
  say(summary, [`${stored.size} stored`, failed && `${failed} failed`, left && `${left} to go`].filter(Boolean).join(", "));
  retry.hidden = left > 0 || repeatable.size === 0;
  results.hidden = left > 0 || stored.size === 0;
  if (left === 0 && failed === 0 && stored.size > 0) showResults();
}

async function showResults() {
  const inputs = Array.from(stored, ([image, name]) => ({ image, name }));
  try {
    if (inputs.length === 1) return location.assign(`${prefix}/images/${inputs[0].image}`);
    const job = await (await request("/v1/jobs", { method: "POST", body: JSON.stringify({ kind: "stats", inputs }) })).json();
    location.assign(`${prefix}/jobs/${job.id}`);
  } catch (error) {
    say(find("#refusal", HTMLElement), `The files are stored, but their job did not start. ${messageOf(error)}`);
  }
}

/** @param {Upload[]} uploads */
function add(uploads) {
  find("#uploads", HTMLElement).hidden = false;
  // Files such as .DS_Store come with a folder, unasked.
  for (const upload of uploads) if (!upload.name.includes("/.")) waiting.push(upload);
  advance();
}

function repeat() {
  if (repeatable.size === 0) return;
  const uploads = [...repeatable.keys()];
  for (const row of repeatable.values()) row.element.remove();
  failed -= uploads.length;
  repeatable.clear();
  add(uploads);
}

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<Upload[]>}
 */
async function filesOf(entry) {
  const name = entry.fullPath.slice(1);
  try {
    if (entry.isFile) return [{ name, file: await new Promise((...ends) => /** @type {FileSystemFileEntry} */ (entry).file(...ends)) }];
    const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
    const found = [];
    for (;;) {
      /** @type {FileSystemEntry[]} A reader gives a folder in parts. */
      const part = await new Promise((...ends) => reader.readEntries(...ends));
      if (part.length === 0) return found.flat();
      for (const child of part) found.push(await filesOf(child));
    }
  } catch (error) {
    new Row(name).fail(messageOf(error));
    return [];
  }
}

for (const input of [find("#files", HTMLInputElement), find("#folder", HTMLInputElement)]) {
  input.addEventListener("change", () => {
    add(Array.from(input.files ?? [], (file) => ({ file, name: file.webkitRelativePath || file.name })));
    input.value = "";
  });
}
addEventListener("dragover", (event) => {
  event.preventDefault();
  drop.classList.add("over");
});
addEventListener("dragleave", () => drop.classList.remove("over"));
addEventListener("drop", async (event) => {
  event.preventDefault();
  drop.classList.remove("over");
  const dropped = Array.from(event.dataTransfer?.items ?? [], (item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    if (entry?.isDirectory) return filesOf(entry);
    return file ? [{ file, name: file.name }] : [];
  });
  add((await Promise.all(dropped)).flat());
});
addEventListener("beforeunload", (event) => sending > 0 && event.preventDefault());
document.addEventListener("reconnected", repeat);
retry.addEventListener("click", repeat);
results.addEventListener("click", (event) => {
  event.preventDefault();
  showResults();
});
