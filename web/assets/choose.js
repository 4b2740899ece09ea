// The ways to give the upload page files.
import { find, messageOf } from "./common.js";

/** @typedef {{name: string, file?: File, unreadable?: string}} Chosen */

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<Chosen[]>}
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
    return [{ name, unreadable: messageOf(error) }];
  }
}

/** @param {(files: Chosen[]) => void} take */
export function onChosen(take) {
  for (const input of [find("#files", HTMLInputElement), find("#folder", HTMLInputElement)]) {
    input.addEventListener("change", () => {
      take(Array.from(input.files ?? [], (file) => ({ file, name: file.webkitRelativePath || file.name })));
      input.value = "";
    });
  }
  const drop = find("#drop", HTMLElement);
  addEventListener("dragover", (event) => {
    event.preventDefault();
    drop.classList.add("over");
  });
  addEventListener("dragleave", () => drop.classList.remove("over"));
  addEventListener("drop", async (event) => {
    drop.classList.remove("over");
    if (event.target instanceof HTMLInputElement && event.target.name === "zones") return;
    event.preventDefault();
    const dropped = Array.from(event.dataTransfer?.items ?? [], (item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      if (entry?.isDirectory) return filesOf(entry);
      return file ? [{ file, name: file.name }] : [];
    });
    take((await Promise.all(dropped)).flat());
  });
}
