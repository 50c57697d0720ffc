// Lines over time, and bars. They stretch with the page, so their words are HTML beside the SVG.
import { count, timestamp } from "../lib/format.js";
import { fill, h, refresh, svg } from "./dom.js";

/** @typedef {import("../lib/trace.js").Point} Point */
/** @typedef {{label: string, tone: string, points: Point[]}} Line */
/** @typedef {{startMs: number, endMs: number, label: string}} Span */

const SIZE = 1000; // Of the SVG's own units, each way.

/** A round number that is no less than `value`. @param {number} value */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 1.5, 2, 3, 4, 5, 6, 8].find((step) => step * power >= value) ?? 10);
}

/** The points within the span, starting where the line crosses into it.
 * @param {Point[]} points @param {number} startMs */
function clip(points, startMs) {
  const first = points.findIndex(({ timeMs }) => timeMs >= startMs);
  if (first < 0) return [];
  // The first point is at the end of the minute that it stands for.
  if (first === 0) return [{ timeMs: startMs, value: points[0].value }, ...points];
  const [before, after] = [points[first - 1], points[first]];
  const share = (startMs - before.timeMs) / (after.timeMs - before.timeMs);
  const value = before.value + share * (after.value - before.value);
  return [{ timeMs: startMs, value }, ...points.slice(first)];
}

/** @param {Point[]} points @param {number} timeMs @returns {Point | undefined} */
const nearest = (points, timeMs) =>
  points.toSorted((a, b) => Math.abs(a.timeMs - timeMs) - Math.abs(b.timeMs - timeMs))[0];

/** Pointing at it, or the arrow keys, show the values at a moment in place of the latest. */
export class TimeChart {
  #legend = h("span", { class: "legend" });
  #top = h("span", { class: "scale" });
  #axis = h("div", { class: "axis" });
  #cursor = h("div", { class: "cursor", hidden: true });
  #canvas = svg("svg", { viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: "none" });
  /** @type {Line[]} */ #lines = [];
  /** @type {Span} */ #span = { startMs: 0, endMs: 1, label: "" };
  /** @type {number | undefined} */ #chosenMs;
  #format;
  #leastTop;

  /** @param {string} title @param {(value: number) => string} format @param {number} leastTop */
  constructor(title, format, leastTop) {
    this.#format = format;
    this.#leastTop = leastTop;
    const plot = h("div", { class: "plot", role: "img", tabindex: 0, "aria-label": title });
    plot.append(this.#canvas, this.#top, this.#cursor);
    plot.addEventListener("pointermove", ({ clientX }) => {
      const { left, width } = plot.getBoundingClientRect();
      const { startMs, endMs } = this.#span;
      this.#choose(startMs + ((clientX - left) / width) * (endMs - startMs));
    });
    plot.addEventListener("keydown", (event) => this.#step(event));
    plot.addEventListener("pointerleave", () => this.#choose(undefined));
    plot.addEventListener("blur", () => this.#choose(undefined));
    const caption = h("figcaption", {}, h("span", {}, title), this.#legend);
    this.element = h("figure", { class: "chart" }, caption, plot, this.#axis);
  }

  /** @param {Line[]} lines @param {Span} span */
  draw(lines, span) {
    this.#lines = lines.map((line) => ({ ...line, points: clip(line.points, span.startMs) }));
    this.#span = span;
    const values = this.#lines.flatMap(({ points }) => points.map(({ value }) => value));
    const top = roundUp(Math.max(this.#leastTop, 1.25 * Math.max(0, ...values)));
    refresh(this.#top, this.#format(top));
    fill(
      this.#canvas,
      this.#lines.map((line) => this.#shapeOf(line, top)),
    );
    this.#choose(this.#chosenMs);
  }

  /** @param {number} timeMs */
  #shareOf(timeMs) {
    return (timeMs - this.#span.startMs) / (this.#span.endMs - this.#span.startMs);
  }

  /** @param {Line} line @param {number} top */
  #shapeOf({ tone, points }, top) {
    if (points.length === 0) return null;
    const xs = points.map(({ timeMs }) => (SIZE * this.#shareOf(timeMs)).toFixed(1));
    const outline = points.map(
      ({ value }, i) => `${xs[i]},${(SIZE * (1 - value / top)).toFixed(1)}`,
    );
    const floor = [`${xs.at(-1)},${SIZE}`, `${xs[0]},${SIZE}`];
    const isZero = points.every(({ value }) => value === 0);
    return svg(
      "g",
      { class: isZero ? "quiet" : tone },
      svg("polygon", { points: [...outline, ...floor].join(" ") }),
      svg("polyline", { points: outline.join(" ") }),
    );
  }

  /** @param {KeyboardEvent} event */
  #step(event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const points = this.#lines[0]?.points ?? [];
    const from = nearest(points, this.#chosenMs ?? this.#span.endMs);
    if (!direction || !from) return;
    event.preventDefault();
    this.#choose((points[points.indexOf(from) + direction] ?? from).timeMs);
  }

  /** @param {number | undefined} timeMs */
  #choose(timeMs) {
    this.#chosenMs = timeMs;
    const shown = this.#lines.map(({ points }) => nearest(points, timeMs ?? this.#span.endMs));
    const entries = this.#lines.map(({ label, tone }, i) =>
      h("span", { class: tone }, h("b", {}, this.#format(shown[i]?.value ?? 0)), ` ${label}`),
    );
    refresh(this.#legend, entries);
    const at = timeMs === undefined ? undefined : shown[0];
    this.#cursor.hidden = !at;
    if (at) this.#cursor.style.left = `${100 * this.#shareOf(at.timeMs)}%`;
    const end = at ? `${timestamp(at.timeMs)} UTC` : "now";
    refresh(this.#axis, h("span", {}, this.#span.label), h("span", {}, end));
  }
}

/** Lets the style sheet size an element. @param {HTMLElement} element @param {number} share */
function withShare(element, share) {
  element.style.setProperty("--share", String(share));
  return element;
}

/** @param {number} share From 0 to 1. */
export const bar = (share) =>
  h("span", { class: "bar" }, share > 0 && withShare(h("span", { class: "filled" }), share));

/** @param {string} title
 * @param {{label: string, value: number, detail: string}[]} classes */
export function histogram(title, classes) {
  const most = Math.max(1, ...classes.map(({ value }) => value));
  const columns = classes.map(({ label, value, detail }) =>
    h(
      "li",
      { title: detail, "aria-label": `${label}: ${detail}` },
      h("span", { class: "class-name" }, label),
      bar(value / most),
      value > 0 && withShare(h("b", {}, count(value)), value / most),
    ),
  );
  return h("ol", { class: "histogram", "aria-label": title }, columns);
}
