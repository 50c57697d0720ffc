import { svg } from "./dom.js";

// Strokes on a grid of 20 by 20.
const STROKES = {
  overview: "M2 11h3.5l2.5-7 4 12 2.5-5H18",
  stream: "M2 6c3-3 5 3 8 0s5 3 8 0M2 10.5c3-3 5 3 8 0s5 3 8 0M2 15c3-3 5 3 8 0s5 3 8 0",
  channel: "M3 4h14l-5.5 7v5l-3-1.5V11z",
  table: "M3 4h14v12H3zM3 8.5h14M8 8.5V16",
  sql: "M4 6l4 4-4 4M10 15h6",
  warning: "M10 3l8 14H2zM10 8.5v3.5M10 14.5v.1",
  cost: "M10 2v16M14 6c-1-2.5-8-2.5-8 1 0 4 8 2 8 6 0 3.5-7.5 3.5-8.5 1",
  start: "M10 4v12M4 10h12",
  lock: "M4.5 9h11v8h-11zM7 9V6a3 3 0 016 0v3",
  check: "M4 10.5l4 4 8-9",
  info: "M10 2.5a7.5 7.5 0 100 15 7.5 7.5 0 000-15M10 9.5v4M10 6.5v.1",
};

/** @typedef {keyof typeof STROKES} IconName */

/** @param {IconName} name */
export const icon = (name) =>
  svg(
    "svg",
    { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" },
    svg("path", { d: STROKES[name] }),
  );
