// The pieces that pages are laid out with.
import { h } from "./dom.js";

/** @typedef {import("./dom.js").Children} Children */

/** Names the page, in the window's title too.
 * @param {string} title @param {Children} subtitle @param {...Children} actions */
export function pageHeader(title, subtitle, ...actions) {
  document.title = `${title} · Calve`;
  const words = h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, subtitle));
  return h("header", { class: "page-header" }, words, h("div", { class: "row" }, ...actions));
}

/** @param {string} title @param {Children} aside @param {...Children} content */
export function card(title, aside, ...content) {
  const header = h("header", {}, h("h2", {}, title), h("div", { class: "row muted" }, aside));
  return h("section", { class: "card", "aria-label": title }, header, ...content);
}

/** @param {string} label @param {string} value @param {string} [note] @param {string} [tone] */
export const stat = (label, value, note, tone = "") =>
  h(
    "div",
    { class: `stat ${tone}`, role: "group", "aria-label": label },
    h("span", {}, label),
    h("strong", {}, value),
    note && h("small", {}, note),
  );

/** @param {string} label @param {string} tone */
export const badge = (label, tone) => h("span", { class: `badge ${tone}` }, label);

/** @param {string} href @param {string} label @param {string} [kind] */
export const linkButton = (href, label, kind = "") =>
  h("a", { class: `button ${kind}`, href }, label);

/** Links to the parts of one thing.
 * @param {Record<string, {label: string}>} parts @param {string} shown
 * @param {(part: string) => string} linkTo */
export function tabs(parts, shown, linkTo) {
  const tab = (/** @type {string} */ part) =>
    h("a", { href: linkTo(part), "aria-current": part === shown && "page" }, parts[part].label);
  return h("nav", { class: "tabs", "aria-label": "Sections" }, Object.keys(parts).map(tab));
}

/** @typedef {{title: Children, kind?: "number" | "wide" | "short" | "share"}} Column */

/** A table that scrolls sideways, by keyboard too, if it must.
 * @param {string} label @param {Column[]} columns @param {Children[][]} rows */
export function grid(label, columns, rows) {
  const head = columns.map(({ title, kind }) => h("th", { scope: "col", class: kind }, title));
  const body = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell, i) => h("td", { class: columns[i].kind }, cell)),
    ),
  );
  const table = h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
  return h("div", { class: "grid", role: "group", tabindex: 0, "aria-label": label }, table);
}
