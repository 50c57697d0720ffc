// What was rejected? A channel's dead letters, grouped by cause.
import { getLetters, partsOf, replayLetters } from "../lib/api.js";
import { count, plural, timestamp } from "../lib/format.js";
import { links } from "../lib/links.js";
import { latestOnly } from "../lib/timing.js";
import { codeInput, form } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { badge, card, pageHeader } from "../ui/layout.js";
import { act, empty, load, notice } from "../ui/states.js";
import { payloadText } from "../ui/values.js";
import { directory } from "./directory.js";

/** @typedef {import("../lib/api.js").Letter} Letter */
/** @typedef {(button: HTMLElement, letters?: {id: string, data?: string}[]) => void} Replay */

const PAGES_READ = 5;
const FIRST_LETTERS = 3;
const MORE_LETTERS = 25;

/** @type {Record<string, string>} */
const CAUSES = {
  "Iceberg.MissingColumnWithinRecord": "A required field is missing",
  "Iceberg.MalformedFieldWithinRecord": "A value does not fit its column",
  "Iceberg.InvalidPayload": "Not a JSON object",
  "Iceberg.InvalidSchema": "Not of the channel’s schema",
  "S3.InvalidPayload": "Not of the channel’s format",
};

/** @param {AbortSignal} signal */
const channelList = (signal) =>
  directory(
    {
      noun: "channel",
      minutes: 180,
      itemsOf: (status) =>
        partsOf("channel", status).sort((a, b) => (b.failedRows ?? 0) - (a.failedRows ?? 0)),
      columns: [
        { title: "Channel", kind: "wide" },
        { title: "Last 3 hours", kind: "number" },
        { title: "Delivers to", kind: "wide" },
      ],
      cellsOf: ({ name, target, failedRows }) => [
        h("a", { href: links.letters(name) }, name),
        failedRows ? badge(plural(failedRows, "row"), "warning") : failedRows,
        target,
      ],
      linkByName: links.letters,
    },
    signal,
  );

/** @param {string} channel @param {AbortSignal} signal */
async function readLetters(channel, signal) {
  /** @type {Letter[]} */
  const letters = [];
  let cursor;
  for (let pages = 0; pages < PAGES_READ && (pages === 0 || cursor); pages++) {
    const page = await getLetters(channel, cursor, signal);
    letters.push(...page.letters);
    cursor = page.cursor;
  }
  return { letters, hasMore: Boolean(cursor) };
}

/** The largest group first, and the newest letter first in each. @param {Letter[]} letters */
function groupByCause(letters) {
  /** @type {Map<string, Letter[]>} */
  const groups = new Map();
  const newestFirst = letters.toSorted(
    (a, b) => b.approximateArrivalTimestamp - a.approximateArrivalTimestamp,
  );
  for (const letter of newestFirst) {
    const cause = `${letter.errorCode} ${letter.field}`;
    if (!groups.has(cause)) groups.set(cause, []);
    groups.get(cause)?.push(letter);
  }
  return [...groups.values()].sort((a, b) => b.length - a.length);
}

/** @param {Letter} letter @param {Replay} replay @param {() => void} onCancel */
function correctionForm({ id, data = "" }, replay, onCancel) {
  const editor = codeInput(data, { rows: 4, required: true, "aria-label": "Corrected row" });
  const button = h("button", { class: "primary" }, "Replay this row");
  const cancel = h("button", { type: "button", onclick: onCancel }, "Cancel");
  const submit = () => replay(button, [{ id, data: editor.value }]);
  return form("stack", submit, editor, h("div", { class: "row" }, button, cancel));
}

/** @param {Letter} letter @param {Replay} replay */
function letterItem(letter, replay) {
  const row = h("div", {}, payloadText(letter, letter.field));
  const edit = h("button", { class: "small", hidden: letter.data === undefined }, "Correct");
  const stopEditing = () => {
    fill(row, payloadText(letter, letter.field));
    edit.focus();
  };
  edit.addEventListener("click", () => {
    fill(row, correctionForm(letter, replay, stopEditing));
    row.querySelector("textarea")?.focus();
  });
  const time = h("time", { title: letter.id }, timestamp(letter.approximateArrivalTimestamp));
  const cause = h(
    "small",
    {},
    time,
    h("span", { class: "cause" }, letter.detail ?? letter.errorMessage),
  );
  return h("li", {}, h("div", { class: "row apart" }, cause, edit), row);
}

/** @param {Letter[]} letters @param {Replay} replay */
function groupCard(letters, replay) {
  const { errorCode, field } = letters[0];
  const list = h("ol", { class: "records" });
  const more = h("button", { class: "retry", onclick: () => extend(MORE_LETTERS) }, "Show more");
  /** @param {number} by */
  function extend(by) {
    const shown = list.children.length;
    list.append(...letters.slice(shown, shown + by).map((letter) => letterItem(letter, replay)));
    more.hidden = list.children.length === letters.length;
  }
  extend(FIRST_LETTERS);

  const button = h("button", {}, "Replay");
  button.addEventListener("click", () =>
    replay(
      button,
      letters.map(({ id }) => ({ id })),
    ),
  );
  const title = (CAUSES[errorCode] ?? errorCode) + (field ? `: ${field}` : "");
  return card(title, [badge(plural(letters.length, "row"), "warning"), button], list, more);
}

/** @param {{deliveredRows: number, deadLetters: number}} tally */
function replayReport({ deliveredRows, deadLetters }) {
  const delivered = `${plural(deliveredRows, "row")} delivered`;
  if (deadLetters === 0) return notice("good", delivered);
  const advice = "Correct a row here, or change the table, and then replay again.";
  return notice("warning", `${delivered}, ${count(deadLetters)} rejected again`, advice);
}

/** @param {string} channel @param {AbortSignal} pageSignal */
function lettersPage(channel, pageSignal) {
  const report = h("div", { class: "stack", tabindex: -1 });
  const groups = h("div", { class: "stack roomy" });
  const replayAll = h("button", { class: "primary", hidden: true }, "Replay all");
  const nextSignal = latestOnly(pageSignal);

  /** @type {Replay} */
  const replay = async (button, letters) => {
    await act(button, report, "replay these rows", async () => {
      const tally = await replayLetters(channel, letters);
      await show();
      return replayReport(tally);
    });
    report.focus(); // The button may be gone, and the report out of sight.
  };

  function show() {
    const signal = nextSignal();
    return load(groups, "read the rejected rows", signal, async () => {
      const { letters, hasMore } = await readLetters(channel, signal);
      replayAll.hidden = letters.length === 0;
      if (letters.length === 0) {
        const promise = "A row that cannot be delivered waits here, with its cause.";
        return empty("check", "Nothing is rejected", h("p", {}, promise));
      }
      const partial = `These are the first ${count(letters.length)}. “Replay all” covers the rest too.`;
      return [
        hasMore && notice("info", "There are more", partial),
        groupByCause(letters).map((group) => groupCard(group, replay)),
      ];
    });
  }

  replayAll.addEventListener("click", () => replay(replayAll));
  show();
  return [
    pageHeader(channel, "Rejected rows, by cause. Times are UTC.", replayAll),
    report,
    groups,
  ];
}

/** @type {import("../main.js").Page} */
export function rejectedPage([channel], signal) {
  if (channel) return lettersPage(channel, signal);
  return [pageHeader("Rejected", "Rows that a channel could not deliver."), channelList(signal)];
}
