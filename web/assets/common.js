/// <reference path="../types/globals.d.ts" />

export const prefix = document.documentElement.dataset.prefix ?? "";

export const unreachable = "The server cannot be reached.";

/** Has the server word its errors for a person at a page. */
export const pageHeader = /** @type {const} */ (["Subband-Page", "true"]);

/**
 * Finds an element that the page must have.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} [within]
 * @returns {T}
 */
export function find(selector, type, within = document) {
  const element = within.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page lacks ${selector}`);
  return element;
}

/**
 * Shows text in an element, or hides it if there is none.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = text === "";
}

/**
 * The cause of a refusal. A proxy's answer may hold none.
 * @param {number} status
 * @param {string} body
 * @returns {string}
 */
export function causeOf(status, body) {
  try {
    return JSON.parse(body).detail.toString();
  } catch {
    return `The server answered with status ${status}.`;
  }
}

/**
 * Calls the server, and throws an error whose message is fit to show.
 * @param {string} path
 * @param {RequestInit} [init]
 */
export async function request(path, init) {
  const headers = new Headers(init?.headers);
  headers.set(...pageHeader);
  const response = await fetch(prefix + path, { ...init, headers }).catch(() => Promise.reject(new Error(unreachable)));
  if (!response.ok) throw new Error(causeOf(response.status, await response.text()));
  return response;
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * @param {number} value
 * @param {number} digits
 */
export function significant(value, digits) {
  return value.toLocaleString("en", { maximumSignificantDigits: digits });
}

/**
 * Writes a quantity as format.go does.
 * @param {number} value
 * @param {string} unit
 */
export function quantity(value, unit) {
  if (unit === "%") return significant(value, 3) + unit;
  let prefixes = /^(B|samples)/.test(unit) ? ["", "k", "M", "G", "T", "P"] : [""];
  if (unit === "s" && value > 0 && value < 1) [value, prefixes] = [value * 1e6, ["µ", "m"]];
  for (; value >= 999.5 && prefixes.length > 1; prefixes.shift()) value /= 1000;
  return `${significant(value, unit === "pixels" ? 21 : 3)} ${prefixes[0]}${unit}`;
}
