// How do I start? From a sample of JSON to a pipeline, and programs that use it.
import { createPipeline, describeSample, flush, putRecords } from "../lib/api.js";
import { plural } from "../lib/format.js";
import { links, parseTableName } from "../lib/links.js";
import { now, session } from "../lib/session.js";
import { producerSnippets, readerSnippets } from "../lib/snippets.js";
import { latestOnly, pause } from "../lib/timing.js";
import { checkbox, codeInput, field, form, options, textInput } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { card, linkButton, pageHeader } from "../ui/layout.js";
import { snippetCard } from "../ui/snippet_card.js";
import { act, empty, failure, load, notice } from "../ui/states.js";
import { allFields, schemaGrid } from "../ui/values.js";

/** @typedef {import("../lib/api.js").Schema} Schema */

const TYPING_PAUSE_MS = 250;

function example() {
  const time = new Date(now()).toISOString().replace(/\.\d+/, "");
  return [
    { time, action: "view", user: { id: 17, town: "Oslo" } },
    { time, action: "purchase", user: { id: 42, town: "Lima" }, total: 19.9, tags: ["gift"] },
  ]
    .map((event) => JSON.stringify(event))
    .join("\n");
}

/** The times outside any list, under names that a partition term can hold.
 * @param {Schema} [schema] @returns {[string, string][]} */
function partitionChoices(schema) {
  const times = allFields(schema ?? {})
    .filter(({ type }) => type === "timestamptz")
    .map(({ prefix, name }) => prefix + name)
    .filter((path) => /^[\w.@-]+$/.test(path) && !path.split(".").includes("element"));
  const terms = times.flatMap((path) => ["hour", "day", "month"].map((unit) => `${unit}(${path})`));
  return [["", "None"], ...terms.map((term) => /** @type {[string, string]} */ ([term, term]))];
}

/** @param {HTMLTextAreaElement} sample @param {AbortSignal} pageSignal
 * @param {(schema?: Schema) => void} onInferred */
function sampleCards(sample, pageSignal, onInferred) {
  const columns = h("div", { class: "stack", "aria-live": "polite" });
  const nextSignal = latestOnly(pageSignal);
  async function infer(waitMs = 0) {
    const signal = nextSignal();
    await pause(waitMs, signal);
    await load(columns, "infer the columns", signal, async () => {
      const { schema, problem } = sample.value.trim()
        ? await describeSample(sample.value, signal)
        : {};
      if (!signal.aborted) onInferred(schema);
      const promise = h("p", {}, "Each key becomes a column, and so do new ones later.");
      return [
        problem && notice("warning", "A row would be rejected", problem),
        schema ? schemaGrid(schema) : empty("table", "No columns yet", promise),
      ];
    });
  }
  const useExample = () => {
    sample.value = example();
    infer();
  };
  sample.addEventListener("input", () => infer(TYPING_PAUSE_MS));
  infer();
  const button = h("button", { class: "small", onclick: useExample }, "Use an example");
  return h(
    "div",
    { class: "halves" },
    card("1. Paste some events", button, sample),
    card("2. See the columns", null, columns),
  );
}

/** The first line, if that is a whole row, and otherwise all of it. @param {string} sample */
const firstRow = (sample) => sample.match(/^\{.*\}(?=\s*\n\{)/)?.[0] ?? sample;

/** The pipeline exists by now, so a failure here must not read as a failure to make it.
 * @param {string} name @param {string} rows */
async function sendSample(name, rows) {
  try {
    const { records } = await putRecords(name, rows);
    // Flushing only saves a wait, and a key that may not flush has still sent its records.
    await flush(name).catch(() => {});
    return notice("good", `${plural(records, "record")} sent`);
  } catch (error) {
    return failure(error, "send the sample");
  }
}

/** @param {Awaited<ReturnType<typeof createPipeline>>} made @param {string} sample
 * @param {Element | false} sending */
function readyPage({ name, table, reason }, sample, sending) {
  const tableName = parseTableName(table);
  const record = firstRow(sample) || undefined;
  return [
    pageHeader(
      `${name} is ready`,
      `Records that are put into ${name} become rows of ${table}.`,
      linkButton(links.overview, "Watch it flow"),
      linkButton(links.table(tableName), "Open the table", "primary"),
    ),
    reason && notice("warning", "It cannot deliver yet", reason),
    sending,
    snippetCard("Send records", producerSnippets(session(), name, record)),
    snippetCard("Read the table", readerSnippets(session(), tableName)),
  ];
}

/** @type {import("../main.js").Page} */
export function startPage(_, signal) {
  const page = h("div", { class: "stack roomy", tabindex: -1 });
  const sample = codeInput("", {
    rows: 12,
    "aria-label": "Sample JSON",
    placeholder: '{"time": "2026-09-02T04:15:00Z", "action": "view"}',
  });
  const name = textInput({
    required: true,
    maxlength: 56,
    pattern: "[a-zA-Z0-9][a-zA-Z0-9_.\\-]*",
    placeholder: "clicks",
  });
  const table = textInput({ pattern: "[^.]+\\.[^.]+\\.[^.]+", placeholder: "lake.streams.NAME" });
  const partition = h("select", {}, options(partitionChoices()));
  const freshness = h("input", { type: "number", required: true, min: 1, max: 900, value: 5 });
  const sendsSample = h("input", { type: "checkbox", checked: true });
  const button = h("button", { class: "primary" }, "Create the pipeline");
  const outcome = h("div", { class: "stack" });

  async function create() {
    const made = await createPipeline({
      name: name.value,
      table: table.value.trim() || undefined,
      partition: partition.value || undefined,
      freshnessSeconds: Number(freshness.value),
    });
    const rows = sample.value.trim();
    const sending = sendsSample.checked && rows !== "" && (await sendSample(made.name, rows));
    if (signal.aborted) return;
    fill(page, readyPage(made, rows, sending));
    page.focus();
  }

  const settings = form(
    "stack",
    () => act(button, outcome, "create the pipeline", create),
    h(
      "div",
      { class: "fields" },
      field("Name", name, "Of the stream and its channel: letters, digits, _ . -"),
      field("Table", table, "Optional. BUCKET.NAMESPACE.TABLE"),
      field("Partitioning", partition, "Queries on that time then read less."),
      field("Freshness (seconds)", freshness, "The longest wait for a row."),
    ),
    outcome,
    h(
      "div",
      { class: "row" },
      button,
      checkbox("Send the sample as its first records", sendsSample),
    ),
  );
  const offerPartitions = (/** @type {Schema | undefined} */ schema) =>
    fill(partition, options(partitionChoices(schema), partition.value));
  page.append(
    pageHeader(
      "New pipeline",
      "A stream, a table and a channel between them. No schema is needed.",
    ),
    sampleCards(sample, signal, offerPartitions),
    card("3. Name it", null, settings),
  );
  return page;
}
