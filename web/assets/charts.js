// Draws each element that has a data-plot, which is a plot of chart.go.
import { quantity, significant } from "./common.js";

/** @typedef {import("../types/uplot")} UPlot */
/** @typedef {{kind: "time" | "histogram", unit: string, x: number[], series: {name: string, y: (number | null)[]}[]}} Plot */

/** @type {Map<HTMLElement, {chart: UPlot, form: string}>} */
const drawn = new Map();

const sizes = new ResizeObserver((entries) => {
  for (const { target } of entries) if (target instanceof HTMLElement) drawn.get(target)?.chart.setSize(sizeOf(target));
});

/** @param {HTMLElement} element */
const sizeOf = (element) => ({ width: element.clientWidth, height: element.clientHeight });

/**
 * A canvas cannot read the style sheet's colours, so an element resolves them.
 * @param {string} name
 * @param {HTMLElement} [within] may have colours of its own
 */
function colour(name, within = document.body) {
  const probe = within.appendChild(document.createElement("i"));
  probe.style.color = `var(--${name})`;
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}

/** Brings the page's charts up to date with their data and the theme. */
export function drawCharts() {
  const ink = colour("muted");
  for (const [element, { chart }] of drawn) {
    if (element.isConnected) continue;
    chart.destroy();
    sizes.unobserve(element);
    drawn.delete(element);
  }
  for (const element of document.querySelectorAll("div[data-plot]")) {
    if (!(element instanceof HTMLElement)) continue;
    /** @type {Plot} */
    const plot = JSON.parse(element.dataset.plot ?? "");
    const form = [ink, plot.kind, plot.unit, plot.series.length].join();
    /** @type {import("../types/uplot").AlignedData} */
    const data = [plot.x, ...plot.series.map((s) => s.y)];
    const old = drawn.get(element);
    if (old?.form === form) {
      old.chart.setData(data);
      continue;
    }
    old?.chart.destroy();
    drawn.set(element, { form, chart: new window.uPlot(optionsFor(element, plot, ink), data, element) });
    sizes.observe(element);
  }
}

/**
 * @param {number} seconds
 * @param {boolean} precise
 */
const clock = (seconds, precise) => new Date(seconds * 1000).toTimeString().slice(0, precise ? 8 : 5);

/**
 * Writes a value of a plot. Memory, whose unit is "bytes", takes binary prefixes as in format.go.
 * @param {number} value
 * @param {string} unit
 */
function amount(value, unit) {
  if (unit !== "bytes") return quantity(value, unit);
  const prefixes = ["", "Ki", "Mi", "Gi", "Ti"];
  for (; value >= 999.5 && prefixes.length > 1; prefixes.shift()) value /= 1024;
  return `${significant(value, 3)} ${prefixes[0]}B`;
}

const wholeSteps = Array.from({ length: 12 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();

/**
 * The distances between an axis's marks, for the units that not every round decimal number suits.
 * @type {Record<string, number[]>}
 */
const steps = { bytes: Array.from({ length: 48 }, (_, power) => 2 ** power), waiting: wholeSteps, items: wholeSteps };

/**
 * @param {HTMLElement} element
 * @param {Plot} plot
 * @param {string} ink
 * @returns {import("../types/uplot").Options}
 */
function optionsFor(element, plot, ink) {
  const overTime = plot.kind === "time";
  const axis = { stroke: ink, font: `11px ${getComputedStyle(element).fontFamily}`, ticks: { show: false }, gap: 4 };
  const short = (/** @type {number} */ value) => {
    if (plot.unit === "s" || plot.unit === "%") return quantity(value, plot.unit);
    if (plot.unit === "bytes") return amount(value, plot.unit).slice(0, -1).replace(" ", "");
    return quantity(value, "B").slice(0, -1).replace(" ", "");
  };
  return {
    ...sizeOf(element),
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false } },
    padding: [8, 14, 0, 0],
    scales: { x: { time: overTime }, y: { range: (_chart, _least, most) => [0, plot.unit === "%" ? 100 : 1.1 * most || 1] } },
    axes: [
      {
        ...axis, size: 22, space: 64, grid: { show: false },
        ...(overTime && { incrs: [60, 120, 600, 900, 1800, 10800, 21600, 43200] }),
        values: (_chart, ticks) => ticks.map((x) => (overTime ? clock(x, false) : significant(x, 6))),
      },
      {
        ...axis, size: 50, space: 28, ...(plot.unit in steps && { incrs: steps[plot.unit] }),
        grid: { stroke: colour("line"), width: 1 }, values: (_chart, ticks) => ticks.map(short),
      },
    ],
    series: [{}, ...plot.series.map((_, i) => {
      const stroke = colour(`tone-${i % 6}`, element);
      return {
        stroke, width: 1.5, fill: i === 0 || !overTime ? stroke.replace(")", ", 0.12)") : undefined,
        paths: overTime ? undefined : window.uPlot.paths.stepped?.({ align: 1 }),
        points: { show: false, size: 4, fill: stroke, filter: lonePoints },
      };
    })],
    hooks: { setCursor: [(chart) => showValues(element, chart)] },
  };
}

/**
 * A value between two gaps has no line to show it.
 * @param {UPlot} chart
 * @param {number} series
 */
function lonePoints(chart, series) {
  const y = chart.data[series];
  return Array.from(y, (_, i) => i).filter((i) => y[i] != null && y[i - 1] == null && y[i + 1] == null);
}

/**
 * @param {HTMLElement} element
 * @param {UPlot} chart
 */
function showValues(element, chart) {
  chart.over.querySelector(".tip")?.remove();
  const { idx: at, left = 0 } = chart.cursor;
  if (at == null) return;
  /** @type {Plot} */
  const plot = JSON.parse(element.dataset.plot ?? "");
  const tip = chart.over.appendChild(document.createElement("div"));
  tip.className = left > chart.over.clientWidth / 2 ? "tip left" : "tip";
  tip.textContent = [
    plot.kind === "time" ? clock(plot.x[at], true) : `Near ${significant(plot.x[at], 5)}`,
    ...plot.series.map(({ name, y }) => `${name}: ${y[at] == null ? "–" : amount(y[at], plot.unit)}`),
  ].join("\n");
}
