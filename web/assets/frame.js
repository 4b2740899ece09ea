// What every page does.
import { drawCharts } from "./charts.js";
import { causeOf, find, messageOf, pageHeader, prefix, request, say, unreachable } from "./common.js";
import { watchConnection } from "./connection.js";

const refusal = find("#refusal", HTMLElement);
const stream = document.getElementById("stream");
if (stream) watchConnection(stream);

drawCharts();
document.addEventListener("htmx:after:swap", drawCharts);

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
systemIsDark.addEventListener("change", drawCharts);
find("#theme", HTMLElement).addEventListener("click", () => {
  const page = document.documentElement.dataset;
  const system = systemIsDark.matches ? "dark" : "light";
  const chosen = (page.theme || system) === "dark" ? "light" : "dark";
  page.theme = chosen === system ? "" : chosen;
  document.cookie = `subband_theme=${page.theme}; path=${prefix}/; max-age=31536000; samesite=lax`;
  drawCharts();
});

/** @param {HTMLButtonElement} button */
async function openSample(button) {
  button.disabled = true;
  try {
    const body = await (await request("/assets/sample.j2c")).blob();
    const image = await (await request("/v1/images?name=sample-islands.j2c", { method: "POST", body })).json();
    location.assign(`${prefix}/images/${image.id}`);
  } catch (error) {
    say(refusal, messageOf(error));
  }
  button.disabled = false;
}

/** @param {HTMLButtonElement} button */
async function copyCommand(button) {
  const code = find("code", HTMLElement, button.parentElement ?? document);
  try {
    await navigator.clipboard.writeText(code.textContent ?? "");
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  } catch {
    getSelection()?.selectAllChildren(code); // Pages over plain HTTP have no clipboard.
  }
}

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLButtonElement)) return;
  if ("sample" in target.dataset) openSample(target);
  if ("copy" in target.dataset) copyCommand(target);
});

/** @typedef {{sourceElement: HTMLElement, request: {headers: Record<string, string>}, response?: {status: number}, text?: string}} Exchange */

/**
 * Handles an event of the requests that forms and buttons make.
 * @param {string} name
 * @param {(exchange: Exchange, error?: Error) => void} handle
 */
function onExchange(name, handle) {
  document.addEventListener(name, (event) => {
    const { ctx, error } = /** @type {CustomEvent} */ (event).detail;
    if (ctx && event.target !== stream) handle(ctx, error);
  });
}

/** @type {Set<HTMLElement>} */
const unanswered = new Set();

onExchange("htmx:config:request", ({ request }) => (request.headers[pageHeader[0]] = pageHeader[1]));
onExchange("htmx:before:request", ({ sourceElement }) => {
  unanswered.delete(sourceElement);
  say(refusal, "");
});
onExchange("htmx:error", ({ sourceElement }, error) => {
  if (error?.name === "AbortError") return; // A newer request took its place.
  unanswered.add(sourceElement);
  say(refusal, unreachable);
});
onExchange("htmx:after:request", ({ sourceElement, response, text }) => {
  if (response?.status === 401) location.reload();
  else if (response && response.status >= 400) say(refusal, causeOf(response.status, text ?? ""));
  else if (sourceElement.dataset.then) location.assign(sourceElement.dataset.then);
});
document.addEventListener("reconnected", () => {
  say(refusal, "");
  // Forms only ask. What a button does is for the user to repeat.
  for (const source of unanswered) if (source instanceof HTMLFormElement) source.requestSubmit();
});

// An image's error does not bubble.
document.addEventListener("error", ({ target }) => target instanceof HTMLImageElement && target.classList.add("broken"), true);
for (const image of document.images) if (image.complete && image.currentSrc && image.naturalWidth === 0) image.classList.add("broken");
