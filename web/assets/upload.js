// Sends each file by itself, so that each has its own progress and its own outcome. The server then finds the stacks among them.
import { onChosen } from "./choose.js";
import { causeOf, find, messageOf, pageHeader, prefix, request, say, unreachable } from "./common.js";
import { form, formState, kindOfJob, pathOf, startJobs } from "./jobform.js";
import { Row } from "./uploadrow.js";

/** A browser opens six connections to a host, and the page's stream holds one. */
const atOnce = 4;
/** These come with a series or a product, and are never images. */
const sideFile = /(^|\/)DICOMDIR$|\.(xml|xsd|xsl|gml|html?|safe)$/i;
const productXML = /MTD_(MSI|SAF)L[^/]*\.xml$/;

/** @typedef {{id: string, name: string, container?: string, frames?: number, band_names?: string[], error?: {detail: string}}} Entry */
/** @typedef {{images?: Entry[], stacks?: Entry[], warnings?: {detail: string}[]}} Answer */

/** What has come of a file, of an archive, or of the search for stacks. */
class Outcome {
  /** @type {Entry[]} */ images = [];
  /** @type {Entry[]} */ stacks = [];
  /** @type {string[]} */ refusals = [];
  /** @type {Row[]} */ rows = [];
  /** Whether it failed for the server's reasons, and may yet pass. */
  repeatable = false;

  /**
   * @param {string} name
   * @param {string} cause
   */
  refuse(name, cause) {
    this.refusals.push(cause);
    this.rows.push(new Row(name).end("failed", cause));
  }

  /**
   * @param {Answer} answer
   * @param {string} name of where the files came from
   */
  takeStacks({ stacks = [], warnings = [] }, name) {
    this.stacks = stacks;
    for (const { detail } of warnings) this.rows.push(new Row(name).end("warned", detail));
    for (const stack of stacks) {
      const text = stack.band_names ? `One image, with the bands ${stack.band_names.join(", ")}` : `One image, of ${stack.frames} slices`;
      this.rows.push(new Row(stack.name || `DICOM ${stack.container}`).end("stacked", text, stack.id));
    }
  }
}

/** @typedef {{name: string, file?: File, outcome: Outcome, isArchive?: boolean, isPending?: boolean, sentWith?: string}} Upload */

/** @type {Upload[]} All that were chosen. Identical files are each here. */
const uploads = [];
/** @type {Upload[]} */
const waiting = [];
/** @type {{name: string, file: File}[]} */
const sideFiles = [];
/** Of the files that were sent singly. */
let stacking = new Outcome();
const tally = { stored: 0, refused: 0, stacks: 0, repeatable: 0, left: 0 };
/** The options that let the server keep files which it would refuse. */
let leniency = new URLSearchParams();
/** @type {Promise<void> | undefined} Ends when nothing is left to do. */
let work;
let isSetUp = false;

/**
 * @param {Outcome} outcome
 * @param {1 | -1} sign
 */
function count({ images, refusals, stacks, repeatable }, sign) {
  tally.stored += sign * images.length;
  tally.refused += sign * refusals.length;
  tally.stacks += sign * stacks.length;
  tally.repeatable += sign * Number(repeatable);
  showTally();
}

/** @param {Outcome} outcome */
function forget(outcome) {
  for (const row of outcome.rows) row.remove();
  count(outcome, -1);
  return new Outcome();
}

function showTally() {
  const { stored, refused, stacks, left } = tally;
  const parts = [
    `${stored} stored`,
    stacks && `${stacks} ${stacks > 1 ? "series or products" : "series or product"} among them`,
    refused && `${refused} failed`,
    sideFiles.length && `${sideFiles.length} passed over as no image`,
    left && `${left} to go`,
  ];
  say(find("#summary", HTMLElement), parts.filter(Boolean).join(", "));
  find("#retry", HTMLElement).hidden = left > 0 || tally.repeatable === 0;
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
    exchange.upload.onprogress = ({ loaded, total }) => row.advance(total ? loaded / total : 1);
    exchange.onloadend = () => resolve(exchange);
    exchange.open("POST", `${prefix}/v1/images?${new URLSearchParams([["name", name], ...leniency])}`);
    exchange.setRequestHeader(...pageHeader);
    exchange.send(file);
  });
}

/** @param {Upload} upload */
async function send(upload) {
  const { name, outcome } = upload;
  const row = new Row(name, upload.file?.size);
  outcome.rows.push(row);
  upload.sentWith = leniency.toString();
  const { status, responseText } = await post(upload, row);
  if (status !== 200 && status !== 201) {
    outcome.refusals.push(status === 0 ? `${unreachable} Or the file could not be read.` : causeOf(status, responseText));
    outcome.repeatable = [0, 401, 408, 429].includes(status) || status >= 500;
    row.end("failed", outcome.refusals[0]);
    return;
  }
  /** @type {Answer & Entry} */
  const answer = JSON.parse(responseText);
  const entries = answer.images ?? [answer];
  upload.isArchive = answer.images !== undefined;
  outcome.images = entries.filter((entry) => !entry.error);
  if (upload.isArchive) row.end("stored", `Stored ${outcome.images.length} of ${entries.length} files`);
  else row.end("stored", "Stored", answer.id);
  if (entries.length === 0) outcome.refuse(name, "The archive holds no files.");
  for (const entry of entries) if (entry.error) outcome.refuse(`${name}: ${entry.name}`, entry.error.detail);
  if (upload.isArchive) outcome.takeStacks(answer, name);
}

/** @type {Map<string, Upload>} By name and content. */
const latest = new Map();

/**
 * A file or a folder that is chosen a second time, as after a failure, must not count twice.
 * @param {Upload} upload
 */
function replaceEarlier(upload) {
  const key = JSON.stringify([upload.name, upload.outcome.images.map(({ id }) => id), upload.outcome.refusals]);
  const earlier = latest.get(key);
  latest.set(key, upload);
  if (!earlier || earlier === upload || earlier.isPending || !uploads.includes(earlier)) return;
  forget(earlier.outcome);
  uploads.splice(uploads.indexOf(earlier), 1);
}

async function sendWaiting() {
  for (let upload; (upload = waiting.shift()); ) {
    const { name, outcome } = upload;
    await send(upload).catch((error) => outcome.refuse(name, messageOf(error)));
    tally.left--;
    upload.isPending = false;
    replaceEarlier(upload);
    count(outcome, 1);
  }
}

/** An archive's stacks came with its answer. */
async function findStacks() {
  const origin = "Series and products";
  stacking = forget(stacking);
  try {
    const files = uploads
      .filter(({ name, isArchive, outcome }) => !isArchive && (name.endsWith(".jp2") || outcome.images[0]?.container === "dicom"))
      .map(({ name, outcome: { images, refusals } }) => ({ name, image: images[0]?.id, dicom: images[0]?.container === "dicom", refusal: refusals[0] }));
    const xml = sideFiles.filter(({ name }) => productXML.test(name)).map(async ({ name, file }) => ({ name, metadata: await file.text() }));
    const body = [...files, ...(await Promise.all(xml))];
    if (body.length > 1) stacking.takeStacks(await (await request(`/upload/stacks?${leniency}`, { method: "POST", body: JSON.stringify(body) })).json(), origin);
  } catch (error) {
    stacking.refuse(origin, messageOf(error));
    stacking.repeatable = true;
  }
  count(stacking, 1);
}

async function drain() {
  for (let seen = -1; waiting.length > 0 || seen < sideFiles.length; ) {
    await Promise.all(Array.from({ length: atOnce }, sendWaiting));
    seen = sideFiles.length;
    await findStacks();
  }
  work = undefined;
  const [{ isArchive, outcome } = { isArchive: true, outcome: stacking }] = uploads;
  const isLoneImage = uploads.length === 1 && !isArchive && sideFiles.length === 0 && outcome.images.length === 1;
  if (isLoneImage && !isSetUp) location.assign(`${prefix}/images/${outcome.images[0].id}`);
}

/** @param {Upload[]} list */
function queue(list) {
  for (const upload of list) {
    tally.left++;
    upload.isPending = true;
    upload.outcome = forget(upload.outcome);
    waiting.push(upload);
  }
  showTally();
  work ??= drain();
}

function repeat() {
  if (tally.repeatable > 0) queue(uploads.filter(({ outcome }) => outcome.repeatable));
}

/** @param {File} file */
function takeZones(file) {
  const transfer = new DataTransfer();
  transfer.items.add(file);
  find("#option-zones", HTMLInputElement).files = transfer.files;
  new Row(file.name, file.size).end("stacked", "The zones of the job");
  isSetUp = true;
}

onChosen((chosen) => {
  find("#uploads", HTMLElement).hidden = false;
  const first = uploads.length;
  // Files such as .DS_Store come with a folder, unasked.
  for (const { name, file, unreadable } of chosen.filter(({ name }) => !name.includes("/."))) {
    if (!file) {
      const outcome = new Outcome();
      outcome.refuse(name, unreadable ?? "");
      count(outcome, 1);
    } else if (sideFile.test(name)) sideFiles.push({ name, file });
    else if (/^[^/]*\.geojson$/i.test(name) && !find("#option-zones", HTMLInputElement).files?.length) takeZones(file);
    else if (/\.geojson$/i.test(name)) new Row(name, file.size).end("warned", "No image. To count by its zones, choose it under “Zones”.");
    else uploads.push({ name, file, outcome: new Outcome() });
  }
  queue(uploads.slice(first));
});

/** The files that had failed when the user asked for the job, and so are knowingly left out. */
let knownRefusals = 0;

/** The options with which the job keeps files that were refused. A validation is about such files above all. */
function leniencyOfJob() {
  if (kindOfJob() === "validate") return new URLSearchParams({ partial: "true" });
  const fields = ["partial", "dtype"].map((name) => find(`#option-${name}`, HTMLSelectElement));
  return new URLSearchParams(fields.filter((field) => field.value && !field.closest("[hidden]")).map(({ name, value }) => [name, value]));
}

/** @param {string} refusal */
const advisesLeniency = (refusal) => [...leniency.keys()].some((name) => refusal.includes(`“${find(`[for=option-${name}]`, HTMLElement).textContent}: `));

/** Waits for the uploads, and sends again those that the job's options would keep. */
async function gather() {
  isSetUp = true;
  knownRefusals = tally.refused;
  formState.textContent = "The job starts when the uploads end.";
  await work;
  leniency = leniencyOfJob();
  const mayBeKept = kindOfJob() === "validate" ? () => true : advisesLeniency;
  const again = uploads.filter(({ outcome, sentWith }) => outcome.repeatable || (outcome.refusals.some(mayBeKept) && sentWith !== leniency.toString()));
  if (again.length > 0 || stacking.repeatable) queue(again);
  await work;
  leniency = new URLSearchParams();
  if (stacking.repeatable) throw new Error(stacking.refusals[0]); // Its files would count one by one, in other units.
  const outcomes = [stacking, ...uploads.map(({ outcome }) => outcome)];
  return outcomes.flatMap(({ images, stacks }) => [...images, ...stacks]).map(({ id, name }) => ({ image: id, name }));
}

startJobs(gather, (job) => {
  if (tally.refused <= knownRefusals) return location.assign(pathOf(job));
  const link = Object.assign(document.createElement("a"), { href: pathOf(job), textContent: "See the job" });
  formState.replaceChildren(`The job has started, without the ${tally.refused} that failed above. `, link);
});
// Bare files remember their type, and in a job it would fail those that have a header.
form.addEventListener("formdata", ({ formData }) => formData.delete("dtype"));

form.addEventListener("input", () => (isSetUp = true));
addEventListener("beforeunload", (event) => work && event.preventDefault());
document.addEventListener("reconnected", repeat);
find("#retry", HTMLElement).addEventListener("click", repeat);
