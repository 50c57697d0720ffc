// The frame around every page: where to go, and who is signed in.
import { links } from "../lib/links.js";
import { needsKeys, session, setRegion, signOut } from "../lib/session.js";
import { preferences } from "../lib/storage.js";
import { field, form, options, textInput } from "./controls.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";

/** @type {[string, string, import("./icons.js").IconName][]} */
const SECTIONS = [
  [links.overview, "Overview", "overview"],
  [links.streams, "Streams", "stream"],
  [links.tables, "Tables", "table"],
  [links.sql, "SQL", "sql"],
  [links.rejected, "Rejected", "warning"],
  [links.cost, "Cost", "cost"],
  [links.start, "New pipeline", "start"],
];

export function applyTheme() {
  document.documentElement.dataset.theme = preferences.getItem("calve.theme") ?? "system";
}

export const brand = () =>
  h("span", { class: "brand" }, h("img", { src: "/_calve/console/logo.svg", alt: "" }), "Calve");

/** @param {string} value */
export const regionInput = (value) =>
  textInput({ value, required: true, maxlength: 32, pattern: "[a-z0-9\\-]+" });

function themeSelect() {
  /** @type {[string, string][]} */
  const themes = [
    ["system", "System"],
    ["light", "Light"],
    ["dark", "Dark"],
  ];
  const select = h("select", {}, options(themes, document.documentElement.dataset.theme));
  select.addEventListener("change", () => {
    preferences.setItem("calve.theme", select.value);
    applyTheme();
  });
  return select;
}

function account() {
  const { principal, region } = session();
  const regionBox = regionInput(region);
  const name = needsKeys() ? principal.replace(/^.*[:/]/, "") : "No sign-in";
  return h(
    "details",
    { class: "account" },
    h("summary", {}, h("b", {}, name), h("span", { class: "muted" }, region)),
    h(
      "div",
      { class: "stack" },
      h("small", {}, needsKeys() ? principal : "With --no-auth, every caller is the root."),
      form(
        "",
        () => setRegion(regionBox.value),
        field("Region", regionBox, "Press Enter to switch."),
      ),
      field("Theme", themeSelect()),
      needsKeys() && h("button", { type: "button", onclick: () => signOut() }, "Sign out"),
    ),
  );
}

export function shell() {
  const main = h("main", { tabindex: -1 });
  const anchors = SECTIONS.map(([href, label, picture]) => h("a", { href }, icon(picture), label));
  const skip = h("button", { class: "skip", onclick: () => main.focus() }, "Skip to the content");
  const side = h("aside", {}, brand(), h("nav", { "aria-label": "Main" }, anchors), account());
  /** @param {string} section */
  const markCurrent = (section) => {
    for (const anchor of anchors) {
      anchor.ariaCurrent = anchor.hash === `#/${section}` ? "page" : null;
    }
  };
  return { element: h("div", { class: "shell" }, skip, side, main), main, markCurrent };
}
