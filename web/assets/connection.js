// Shows the state of the page's stream, and brings it back. When it is back, the document gets "reconnected".
import { find, say } from "./common.js";

/** Three of the server's pulses. */
const longestSilence = 15_000;
const retryDelay = 2000;

/** @param {HTMLElement} stream */
export function watchConnection(stream) {
  const badge = find("#connection", HTMLElement);
  const trouble = find("#trouble", HTMLElement);
  let silence = 0;

  /**
   * @param {"live" | "offline" | "stalled"} state
   * @param {string} explanation
   */
  function show(state, explanation) {
    const recovered = state === "live" && !trouble.hidden;
    badge.dataset.state = state;
    say(badge, state[0].toUpperCase() + state.slice(1));
    say(trouble, explanation);
    if (recovered) document.dispatchEvent(new Event("reconnected"));
  }

  /** @param {number} [status] */
  function lose(status) {
    if (status === 401) location.reload();
    show("offline", "The connection to the server is lost, so this page may be out of date. It reconnects by itself.");
  }

  /**
   * @param {string} name
   * @param {(detail: any) => void} handle
   */
  function on(name, handle) {
    stream.addEventListener(name, (event) => handle(/** @type {CustomEvent} */ (event).detail));
  }

  /** @param {{reader: ReadableStreamDefaultReader | null}} connection */
  function expectPulse(connection) {
    clearTimeout(silence);
    // A network that fails may say nothing. Ending the read makes htmx connect again.
    silence = setTimeout(() => {
      if (document.hidden) return;
      lose();
      connection.reader?.cancel();
    }, longestSilence);
  }

  on("htmx:sse:after:connection", ({ connection }) => expectPulse(connection));
  on("htmx:sse:after:message", ({ connection, message }) => {
    expectPulse(connection);
    if (message.event === "trouble") show("stalled", `This page is not being updated: ${message.data}.`);
    else show("live", "");
  });
  on("htmx:sse:error", ({ status }) => lose(status));
  // htmx reconnects only a stream that has begun.
  for (const name of ["htmx:error", "htmx:response:error"]) {
    on(name, ({ ctx }) => {
      lose(ctx?.response?.status);
      setTimeout(() => stream.dispatchEvent(new Event("retry")), retryDelay);
    });
  }
}
