// The address of an image's page is its only state. Controls change the address, and the page is drawn from that.

/** @type {((travelled: boolean) => void)[]} */
const listeners = [];
let last = { names: "", time: 0 };

/** @param {string} name */
export const valueOf = (name) => new URLSearchParams(location.search).get(name) ?? "";

/**
 * The part of the address that has these names, as a query.
 * @param {string[]} names
 */
export const queryOf = (names) => String(new URLSearchParams(names.filter(valueOf).map((name) => [name, valueOf(name)])));

/** @param {Record<string, string>} values of which an empty one is left out */
function addressWith(values) {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(values)) value ? query.set(name, value) : query.delete(name);
  return location.pathname + `?${query}`.replaceAll("%2C", ",").replace(/\?$/, "");
}

/**
 * Goes to another view, which Back undoes.
 * @param {Record<string, string>} values
 * @param {boolean} [sliding] makes one step of changes that follow each other quickly
 */
export function change(values, sliding = false) {
  if (Object.entries(values).some(([name, value]) => value !== valueOf(name))) {
    const now = { names: Object.keys(values).join(), time: performance.now() };
    const continues = sliding && now.names === last.names && now.time - last.time < 1000;
    history[continues ? "replaceState" : "pushState"](null, "", addressWith(values));
    last = now;
  }
  for (const listener of listeners) listener(false);
}

/**
 * Notes what the page shows already, and adds no step to the history.
 * @param {Record<string, string>} values
 */
export function note(values) {
  history.replaceState(null, "", addressWith(values));
}

/** @param {(travelled: boolean) => void} listener is called at once too. It is told whether the user came by the history or a link. */
export function follow(listener) {
  listeners.push(listener);
  listener(true);
}

addEventListener("popstate", () => {
  last = { names: "", time: 0 };
  for (const listener of listeners) listener(true);
});
// htmx would reload the page on the way back to its first view.
document.addEventListener("htmx:before:history:restore", (event) => event.preventDefault());
