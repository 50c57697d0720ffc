// What stands in for content that is on its way, absent or refused.
import { ApiError } from "../lib/http.js";
import { repeat } from "../lib/timing.js";
import { fill, h, refresh } from "./dom.js";
import { icon } from "./icons.js";

/** @typedef {import("./dom.js").Children} Children */
/** @typedef {"good" | "info" | "warning" | "bad" | "denied"} Tone */

/** @type {Record<Tone, import("./icons.js").IconName>} */
const TONE_ICONS = {
  good: "check",
  info: "info",
  warning: "warning",
  bad: "warning",
  denied: "lock",
};

/** @param {Tone} tone @param {string} title @param {...Children} detail */
export function notice(tone, title, ...detail) {
  const role = tone === "bad" || tone === "denied" ? "alert" : "status";
  const text = h(
    "div",
    {},
    h("strong", {}, title),
    detail.length > 0 && h("div", { class: "detail" }, ...detail),
  );
  return h("div", { class: `notice ${tone}`, role }, icon(TONE_ICONS[tone]), text);
}

/** A denial is long, and the action is what a reader needs of it. @param {string} message */
function denialDetail(message) {
  const action = message.match(/not authorized to perform: (\S+)/)?.[1];
  if (!action) return message;
  return h("details", {}, h("summary", {}, "It needs ", h("code", {}, action)), message);
}

/** @param {unknown} error @param {string} attempt Such as "read these rows". */
export function failure(error, attempt) {
  const message = error instanceof Error ? error.message : String(error);
  return error instanceof ApiError && error.isDenial
    ? notice("denied", `This key may not ${attempt}`, denialDetail(message))
    : notice("bad", `Could not ${attempt}`, message);
}

/** Whether asking again could go better. Each denial also fills the audit log.
 * @param {unknown} error */
const mayPass = (error) => !(error instanceof ApiError && error.isDenial);

/** @param {import("./icons.js").IconName} picture @param {string} title @param {...Children} more */
export const empty = (picture, title, ...more) =>
  h("div", { class: "empty" }, icon(picture), h("h3", {}, title), ...more);

export const loading = (label = "Loading…") =>
  h("div", { class: "loading", role: "status" }, h("span", { class: "spinner" }), label);

/**
 * Fills `place` with what `produce` gives, or with why it failed.
 * @param {HTMLElement} place @param {string} attempt @param {AbortSignal} signal
 * @param {() => Promise<Children>} produce
 */
export async function load(place, attempt, signal, produce) {
  if (!place.hasChildNodes()) fill(place, loading());
  place.setAttribute("aria-busy", "true");
  /** @type {Children[]} */
  let content;
  try {
    content = [await produce()];
  } catch (error) {
    const onclick = () => load(place, attempt, signal, produce);
    const retry = h("button", { class: "retry", type: "button", onclick }, "Try again");
    content = [failure(error, attempt), mayPass(error) && retry];
  }
  if (signal.aborted) return;
  place.removeAttribute("aria-busy");
  fill(place, ...content);
}

/** A new element for `load` to fill.
 * @param {string} attempt @param {AbortSignal} signal @param {() => Promise<Children>} produce */
export function loaded(attempt, signal, produce) {
  const place = h("div", { class: "stack" });
  load(place, attempt, signal, produce);
  return place;
}

/**
 * Runs `update` again and again. The element that it returns says when that is loading or failing,
 * while the last good content stays.
 * @param {string} attempt @param {number} everyMs @param {AbortSignal} signal
 * @param {() => Promise<void>} update
 */
export function polled(attempt, everyMs, signal, update) {
  const state = h("div", { class: "stack" }, loading());
  repeat(everyMs, signal, async () => {
    try {
      await update();
      refresh(state);
      return true;
    } catch (error) {
      if (!signal.aborted) refresh(state, failure(error, attempt));
      return mayPass(error);
    }
  });
  return state;
}

/**
 * Does what a button is for, once at a time, and reports in `place`.
 * @param {HTMLElement} button @param {Element} place @param {string} attempt
 * @param {() => Promise<Children | void>} work
 */
export async function act(button, place, attempt, work) {
  if (button.ariaDisabled === "true") return;
  button.ariaDisabled = "true"; // A button that is really disabled would lose the focus.
  fill(place);
  try {
    fill(place, /** @type {Children} */ (await work()));
  } catch (error) {
    fill(place, failure(error, attempt));
  }
  button.ariaDisabled = null;
}
