// Inputs, with their labels.
import { fill, h } from "./dom.js";

/** @typedef {import("./dom.js").Props} Props */

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export function field(label, control, hint) {
  const labelled = h("label", {}, h("span", {}, label), control);
  control.ariaLabel = label; // Or a select's options would be part of its name.
  if (hint) control.ariaDescription = hint;
  return h("div", { class: "field" }, labelled, hint && h("small", {}, hint));
}

/** For names and code, which a browser must not correct, or send away to check. @type {Props} */
export const VERBATIM = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

/** @param {Props} props */
export const textInput = (props) => h("input", { ...VERBATIM, ...props });

/** @param {string} text @param {Props} props */
export const codeInput = (text, props) => h("textarea", { ...VERBATIM, ...props }, text);

/** @param {string} label @param {HTMLInputElement} box */
export const checkbox = (label, box) => h("label", { class: "checkbox" }, box, label);

/** @param {[string, string][]} choices Values and their labels. @param {string} [chosen] */
export const options = (choices, chosen) =>
  choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label));

/** A form that is handled here and never sent.
 * @param {string} kind @param {() => unknown} onSubmit
 * @param {...import("./dom.js").Children} children */
export function form(kind, onSubmit, ...children) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    onSubmit();
  };
  return h("form", { class: kind, onsubmit }, ...children);
}

/** Radio buttons in a row. The first is chosen at the start.
 * @template {{label: string}} Choice
 * @param {string} name @param {Choice[]} choices @param {(choice: Choice) => void} onChoose */
export function segments(name, choices, onChoose) {
  const buttons = choices.map((choice, i) => {
    const onchange = () => onChoose(choice);
    const radio = h("input", { type: "radio", name, checked: i === 0, onchange });
    return h("label", {}, radio, h("span", {}, choice.label));
  });
  return h("div", { class: "segments", role: "radiogroup", "aria-label": name }, buttons);
}

/** @param {HTMLElement} source */
export function copyButton(source) {
  const button = h("button", { type: "button", "aria-live": "polite", onclick: copy }, "Copy");
  async function copy() {
    try {
      await navigator.clipboard.writeText(source.textContent ?? "");
      fill(button, "Copied");
    } catch {
      // Pages over plain HTTP have no clipboard, beyond localhost.
      getSelection()?.selectAllChildren(source);
      fill(button, document.execCommand("copy") ? "Copied" : "Press Ctrl-C");
    }
    setTimeout(() => fill(button, "Copy"), 2000);
  }
  return button;
}
