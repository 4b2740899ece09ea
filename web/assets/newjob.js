import { find } from "./common.js";
import { pathOf, startJobs } from "./jobform.js";
import { countOf, loadSelection, saveSelection } from "./selection.js";

/** As many as the server names of a search. */
const namedFiles = 5;

/**
 * @param {string} className
 * @param {string} textContent
 */
function line(className, textContent) {
  return Object.assign(document.createElement("li"), { className, textContent });
}

if ("inBrowser" in find("#chosen", HTMLElement).dataset) {
  const selection = loadSelection();
  const lines = [...selection.values()].slice(0, namedFiles).map(({ name, files }) => line("name", files > 1 ? `${name} (${files} identical files)` : name));
  if (selection.size > namedFiles) lines.push(line("muted", `and ${countOf(new Map([...selection].slice(namedFiles)))} more`));
  find("#count", HTMLElement).textContent = `${countOf(selection)} selected`;
  find("#names", HTMLElement).replaceChildren(...lines);
  startJobs(
    async () => Array.from(selection, ([image, { search }]) => ({ image, search })),
    (job) => {
      saveSelection(new Map()); // or it would slip into the next job
      location.assign(pathOf(job));
    },
  );
} else {
  startJobs(async () => undefined);
}
