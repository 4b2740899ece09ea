// Keeps the page current: fetches it again and swaps in the sections that changed.

const intervalMs = 1000;
const timeoutMs = 8000;

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const status = /** @type {HTMLElement} */ (document.getElementById("status"));
let updated = new Date();

/**
 * @param {"live" | "disconnected"} state
 * @param {string} text
 */
function showStatus(state, text) {
  status.dataset.state = main.dataset.state = state;
  if (status.textContent !== text) status.textContent = text;
}

/**
 * Sections that are the same stay, and with them the reader's selection and focus.
 * @param {Element[]} sections
 */
function swap(sections) {
  if (sections.length !== main.children.length) {
    main.replaceChildren(...sections);
    return;
  }
  sections.forEach((section, i) => {
    if (!section.isEqualNode(main.children[i])) main.children[i].replaceWith(section);
  });
}

async function refresh() {
  let cause = "Disconnected";
  try {
    const response = await fetch(location.origin + location.pathname, { signal: AbortSignal.timeout(timeoutMs) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (response.ok) {
      swap([...page.querySelectorAll("main > section")]);
      updated = new Date();
      showStatus("live", "Live");
      return;
    }
    cause = `The server answers ${response.status}`;
  } catch {
    // The network failed, which the status says.
  }
  showStatus("disconnected", `${cause}; last updated ${updated.toLocaleTimeString()}`);
}

async function loop() {
  if (!document.hidden) await refresh();
  setTimeout(loop, intervalMs);
}

loop();
