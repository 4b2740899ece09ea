// The form that starts a job, on whichever page it is.
import { find, messageOf, prefix, request, say } from "./common.js";

/** @typedef {{image: string, name?: string, search?: string}} Pick */

export const form = find("#job", HTMLFormElement);
export const formState = find("#job-state", HTMLElement);
const run = find("#run", HTMLButtonElement);
const refusal = find("#job-refusal", HTMLElement);

export const kindOfJob = () => String(new FormData(form).get("kind"));

/** The server passes over the options that the kind does not take. */
function showOptions() {
  const kind = kindOfJob();
  for (const field of form.querySelectorAll("[data-kinds]")) {
    if (field instanceof HTMLElement) field.hidden = !field.dataset.kinds?.split(" ").includes(kind);
  }
}

/** @param {string} job */
export function pathOf(job) {
  return `${prefix}/jobs/${job}`;
}

/**
 * Has the form start jobs.
 * @param {() => Promise<Pick[] | undefined>} gather gives the files, unless the form's own fields name them
 * @param {(job: string) => void} [started]
 */
export function startJobs(gather, started = (job) => location.assign(pathOf(job))) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (run.disabled) return;
    run.disabled = true;
    say(refusal, "");
    try {
      const picks = await gather();
      const body = new FormData(form); // It may have changed while the files were awaited.
      if (picks) body.set("picks", new Blob([JSON.stringify(picks)]));
      formState.textContent = "Starting the job…";
      const job = await (await request("/jobs", { method: "POST", body })).json();
      formState.textContent = "";
      started(job.id);
    } catch (error) {
      formState.textContent = "";
      say(refusal, `The job did not start: ${messageOf(error)}`);
    }
    run.disabled = false;
  });
  run.disabled = false;
}

form.addEventListener("change", showOptions);
showOptions();
