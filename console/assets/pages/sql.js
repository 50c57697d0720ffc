// A SQL editor, with its results.
import { getStatus, partsOf } from "../lib/api.js";
import { bytes, duration, plural } from "../lib/format.js";
import { readResults, runQuery } from "../lib/query.js";
import { sqlName } from "../lib/quoting.js";
import { tabStorage } from "../lib/storage.js";
import { latestOnly } from "../lib/timing.js";
import { codeInput, form, options } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { card, grid, pageHeader } from "../ui/layout.js";
import { act, empty, loading, notice } from "../ui/states.js";
import { isNumeric, nullCell, textCell } from "../ui/values.js";

/** @typedef {import("../lib/query.js").ResultPage} ResultPage */

const DRAFT_KEY = "calve.sql";

/** This form of the name holds under --strict-aws too. @param {import("../lib/api.js").TableName} name */
const tableInSql = ({ bucket, namespace, table }) =>
  sqlName(`s3tablescatalog/${bucket}`, namespace, table);

/** @param {string} name */
const firstQuery = (name) => `SELECT *\nFROM ${name}\nLIMIT 100`;

/** @param {ResultPage} page */
function resultGrid({ columns, rows }) {
  /** @type {import("../ui/layout.js").Column[]} */
  const heads = columns.map(({ Name, Type }) => ({
    title: [Name, h("small", {}, Type)],
    kind: isNumeric(Type) ? "number" : undefined,
  }));
  const cellOf = (/** @type {string | null} */ value) =>
    value === null ? nullCell() : textCell(value);
  return grid(
    "Results",
    heads,
    rows.map((row) => columns.map((_, i) => cellOf(row[i] ?? null))),
  );
}

/** @param {any} execution */
async function results(execution) {
  if (execution.Status.State !== "SUCCEEDED") return notice("info", "The query was stopped");
  const { DataScannedInBytes, TotalExecutionTimeInMillis } = execution.Statistics;
  const effort = `${bytes(DataScannedInBytes)} scanned in ${duration(TotalExecutionTimeInMillis)}`;
  const page = await readResults(execution);
  if (page.rows.length === 0 && execution.SubstatementType !== "SELECT") {
    return notice(
      "good",
      page.changedRows ? `${plural(page.changedRows, "row")} changed` : "Done",
      effort,
    );
  }

  const [note, table, trouble] = [
    h("span", { role: "status" }),
    h("div"),
    h("div", { class: "stack" }),
  ];
  const more = h("button", { class: "retry" }, "Show more");
  function draw() {
    fill(note, `${page.next ? "The first " : ""}${plural(page.rows.length, "row")} · ${effort}`);
    const { scrollTop = 0 } = table.firstElementChild ?? {};
    fill(table, resultGrid(page));
    table.firstElementChild?.scrollTo({ top: scrollTop });
    more.hidden = !page.next;
  }
  async function extend() {
    const { rows, next } = await readResults(execution, page.next);
    Object.assign(page, { rows: [...page.rows, ...rows], next });
    draw();
  }
  more.addEventListener("click", () => act(more, trouble, "read more rows", extend));
  draw();
  return card("Results", note, table, trouble, more);
}

/** Stays hidden if there is nothing to offer, since the editor works without it.
 * @param {HTMLTextAreaElement} editor @param {AbortSignal} signal */
function tablePicker(editor, signal) {
  const select = h("select", { hidden: true, "aria-label": "Table" });
  const insert = h("button", { type: "button", hidden: true }, "Insert");
  insert.addEventListener("click", () => {
    const text = editor.value.trim() ? select.value : firstQuery(select.value);
    editor.setRangeText(text, editor.selectionStart, editor.selectionEnd, "end");
    editor.focus();
  });
  const offer = (/** @type {import("../lib/api.js").Status} */ status) => {
    const tables = partsOf("table", status);
    fill(select, options(tables.map((table) => [tableInSql(table), table.name])));
    select.hidden = insert.hidden = tables.length === 0;
  };
  getStatus(1, signal).then(offer, () => {});
  return h("div", { class: "row" }, select, insert);
}

/** @type {import("../main.js").Page} */
export function sqlPage([bucket, namespace, table], pageSignal) {
  const draft = table
    ? firstQuery(tableInSql({ bucket, namespace, table }))
    : tabStorage.getItem(DRAFT_KEY);
  const placeholder = "SELECT count(*) FROM bucket.namespace.table";
  const editor = codeInput(draft ?? "", {
    rows: 7,
    required: true,
    placeholder,
    "aria-label": "SQL",
  });
  const keepDraft = () => tabStorage.setItem(DRAFT_KEY, editor.value);
  const nextSignal = latestOnly(pageSignal);
  const run = h("button", { class: "primary" }, "Run");
  const stop = h("button", { type: "button", hidden: true, onclick: nextSignal }, "Stop");
  const hint = h("p", {}, "Athena’s dialect. Select part of the text to run only that.");
  const outcome = h("div", { class: "stack" }, empty("sql", "Results appear here", hint));

  async function execute() {
    keepDraft();
    const selected = editor.value.slice(editor.selectionStart, editor.selectionEnd);
    fill(outcome, loading("Running…"));
    stop.hidden = false;
    try {
      return await results(await runQuery(selected.trim() || editor.value, nextSignal()));
    } finally {
      stop.hidden = true;
    }
  }

  const shortcut = h("small", {}, h("kbd", {}, "Ctrl"), " ", h("kbd", {}, "Enter"));
  const buttons = h("div", { class: "row" }, run, stop, shortcut);
  const toolbar = h("div", { class: "row apart" }, buttons, tablePicker(editor, pageSignal));
  const panel = form("card", () => act(run, outcome, "run the query", execute), editor, toolbar);
  editor.addEventListener("input", keepDraft);
  editor.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) panel.requestSubmit();
  });
  return [pageHeader("SQL", "Ask any table, with this key’s rights."), panel, outcome];
}
