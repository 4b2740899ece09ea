// Loads the parts of an image's page, each whenever the values of the address that it depends on change.
import { follow, queryOf } from "./address.js";
import { drawCharts } from "./charts.js";
import { messageOf, request } from "./common.js";

/** @type {Set<() => void>} */
const failed = new Set();

/** Asks again for all that the server did not answer. */
export function retry() {
  for (const load of [...failed]) load();
}

/**
 * @typedef {object} Part
 * @property {string} path
 * @property {string[]} names of the values that it depends on
 * @property {() => boolean} [wanted]
 * @property {(wanted: boolean) => void} begin is called when what is shown goes out of date
 * @property {(body: string) => void} show
 * @property {(cause: string) => void} fail
 */

/**
 * @param {Part} part
 * @returns {() => void} marks it as failed, for a retry
 */
export function keepLoaded({ path, names, wanted = () => true, begin, show, fail }) {
  /** @type {string | null | undefined} */
  let query;
  let pending = new AbortController();

  async function load() {
    pending.abort();
    const { signal } = (pending = new AbortController());
    failed.delete(load);
    begin(query !== null);
    if (query === null) return;
    try {
      const body = await (await request(`${path}?${query}`, { signal })).text();
      if (!signal.aborted) show(body);
    } catch (error) {
      if (signal.aborted) return;
      failed.add(load);
      fail(messageOf(error));
    }
  }

  follow(() => {
    const next = wanted() ? queryOf(names) : null;
    if (next === query) return;
    query = next;
    load();
  });
  return () => failed.add(load);
}

/**
 * Keeps an element filled with the server's HTML. While it is not wanted, it has what the page came with.
 * @param {HTMLElement} element
 * @param {Pick<Part, "path" | "names" | "wanted">} source
 * @param {() => void} [changed]
 */
export function keepFilled(element, source, changed = () => {}) {
  const blank = Array.from(element.childNodes);
  /** @param {Node[]} nodes */
  function put(...nodes) {
    element.replaceChildren(...nodes);
    element.ariaBusy = null;
    drawCharts();
    changed();
  }
  const markFailed = keepLoaded({
    ...source,
    begin: (wanted) => (wanted ? (element.ariaBusy = "true") : put(...blank)),
    show(html) {
      put(Object.assign(document.createElement("template"), { innerHTML: html }).content);
      if (element.querySelector(".bad")) markFailed(); // A refusal may pass, as when the server was busy.
    },
    fail: (cause) => put(Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", textContent: cause })),
  });
}
