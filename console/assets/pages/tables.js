// What is in a table?
import { getMetadata, getRows, partsOf } from "../lib/api.js";
import { ago, bytes, count, plural, timestamp } from "../lib/format.js";
import { members } from "../lib/json.js";
import { links, parseTableName } from "../lib/links.js";
import { now, session } from "../lib/session.js";
import { readerSnippets } from "../lib/snippets.js";
import { h } from "../ui/dom.js";
import { badge, card, grid, linkButton, pageHeader, tabs } from "../ui/layout.js";
import { snippetCard } from "../ui/snippet_card.js";
import { empty, loaded } from "../ui/states.js";
import { isNumeric, jsonCell, schemaGrid, typeName } from "../ui/values.js";
import { directory } from "./directory.js";
import { tableHealth } from "./table_health.js";

/** @typedef {import("../lib/api.js").TableName} TableName */
/** @typedef {import("../ui/layout.js").Column} Column */
/** @typedef {(name: TableName, signal: AbortSignal) => import("../ui/dom.js").Child | Element[]} Tab */

const SHOWN_SNAPSHOTS = 500;

/** @param {AbortSignal} signal */
const tableList = (signal) =>
  directory(
    {
      noun: "table",
      minutes: 1,
      itemsOf: (status) => partsOf("table", status),
      columns: [
        { title: "Table", kind: "wide" },
        { title: "Rows", kind: "number" },
        { title: "Files", kind: "number" },
        { title: "Size", kind: "number" },
        { title: "Changed", kind: "number" },
      ],
      cellsOf: (table) => [
        h(
          "span",
          { class: "row" },
          h("a", { href: links.table(table) }, table.name),
          table.problem &&
            h(
              "a",
              { href: links.table(table, "health"), title: table.problem },
              badge("Needs attention", "warning"),
            ),
        ),
        count(table.rows ?? ""),
        count(table.files ?? ""),
        table.bytes !== undefined && bytes(table.bytes),
        ago(table.modifiedMs, now()),
      ],
      linkByName: (name) => links.table(parseTableName(name)),
    },
    signal,
  );

/** @type {Tab} */
const rowsTab = (name, signal) =>
  loaded("read this table", signal, async () => {
    const { schema, rows } = await getRows(name, signal);
    if (rows.length === 0) {
      return empty(
        "table",
        "No rows",
        h("p", {}, "A channel’s rows appear once it has delivered."),
      );
    }
    /** @type {Column[]} */
    const columns = schema.fields.map((field) => ({
      title: [field.name, h("small", {}, typeName(field.type))],
      kind: isNumeric(typeName(field.type)) ? "number" : undefined,
    }));
    const cells = rows
      .map(members)
      .map((row) => schema.fields.map((field) => jsonCell(row.get(field.name) ?? "null")));
    const note = `${plural(rows.length, "row")} from the newest files`;
    return card("Rows", note, grid("Rows", columns, cells));
  });

/** @param {any[]} items @param {string} key @param {number} id */
const withId = (items, key, id) => items.find((item) => item[key] === id);

/** @param {any} metadata @param {import("../lib/api.js").Field} field */
function columnNotes(metadata, field) {
  const spec = withId(metadata["partition-specs"], "spec-id", metadata["default-spec-id"]);
  const order = withId(metadata["sort-orders"], "order-id", metadata["default-sort-order-id"]);
  /** @returns {any[]} */
  const usesIn = (/** @type {any} */ layout) =>
    layout?.fields.filter((/** @type {any} */ use) => use["source-id"] === field.id) ?? [];
  const notes = [
    field.required && "required",
    ...usesIn(spec).map(({ transform }) => `partitioned by ${transform}`),
    ...usesIn(order).map(({ direction }) => `sorted ${direction}`),
    field.doc,
  ];
  return notes.filter(Boolean).join(" · ");
}

/** @type {Tab} */
const schemaTab = (name, signal) =>
  loaded("load this table", signal, async () => {
    const metadata = await getMetadata(name, signal);
    const schema = withId(metadata.schemas, "schema-id", metadata["current-schema-id"]);
    const properties = Object.entries({ location: metadata.location, ...metadata.properties });
    const propertyRows = properties.map(([key, value]) => [h("code", {}, key), value]);
    return [
      card(
        "Schema",
        `Iceberg format version ${metadata["format-version"]}`,
        schemaGrid(schema, (field) => columnNotes(metadata, field)),
      ),
      card(
        "Properties",
        null,
        grid(
          "Properties",
          [
            { title: "Name", kind: "wide" },
            { title: "Value", kind: "wide" },
          ],
          propertyRows,
        ),
      ),
    ];
  });

/** @param {any} summary @param {string} what "records" or "data-files". */
function change(summary, what) {
  const [added, deleted] = [count(summary[`added-${what}`]), count(summary[`deleted-${what}`])];
  return [added && `+${added}`, deleted && `−${deleted}`].filter(Boolean).join(" ");
}

/** @param {any} snapshot @param {Record<string, any>} refs */
function snapshotCells({ "snapshot-id": id, "timestamp-ms": timeMs, summary = {} }, refs) {
  const names = Object.keys(refs).filter((ref) => refs[ref]["snapshot-id"] === id);
  return [
    timestamp(timeMs),
    h(
      "span",
      { class: "row" },
      summary.operation,
      names.map((ref) => badge(ref, "info")),
    ),
    change(summary, "records"),
    change(summary, "data-files"),
    count(summary["total-records"]),
    h("code", {}, id),
  ];
}

/** @type {Tab} */
const historyTab = (name, signal) =>
  loaded("load this table", signal, async () => {
    const { snapshots = [], refs = {} } = await getMetadata(name, signal);
    if (snapshots.length === 0) {
      return empty("table", "No snapshots", h("p", {}, "Each commit will add one."));
    }
    /** @type {Column[]} */
    const columns = [
      { title: "Committed (UTC)", kind: "short" },
      { title: "Operation" },
      { title: "Rows", kind: "number" },
      { title: "Files", kind: "number" },
      { title: "Total rows", kind: "number" },
      { title: "Snapshot", kind: "number" },
    ];
    /** @type {any[]} */
    const shown = snapshots.slice(-SHOWN_SNAPSHOTS).reverse();
    const whole = plural(snapshots.length, "snapshot");
    const note = shown.length < snapshots.length ? `The last ${shown.length} of ${whole}` : whole;
    const rows = shown.map((snapshot) => snapshotCells(snapshot, refs));
    return card("History", note, grid("Snapshots", columns, rows));
  });

/** @type {Record<string, {label: string, draw: Tab}>} */
const TABS = {
  rows: { label: "Rows", draw: rowsTab },
  schema: { label: "Schema", draw: schemaTab },
  history: { label: "History", draw: historyTab },
  health: { label: "Health", draw: tableHealth },
  connect: {
    label: "Connect",
    draw: (name) => snippetCard("Read the table", readerSnippets(session(), name)),
  },
};

/** @type {import("../main.js").Page} */
export function tablesPage([bucket, namespace, table, tab = "rows"], signal) {
  if (!bucket) return [pageHeader("Tables", "Where rows end up."), tableList(signal)];
  if (!table || !Object.hasOwn(TABS, tab)) return null;
  const name = { bucket, namespace, table };
  return [
    pageHeader(
      `${bucket}.${namespace}.${table}`,
      "Iceberg table",
      linkButton(links.query(name), "Query"),
    ),
    tabs(TABS, tab, (part) => links.table(name, part)),
    TABS[tab].draw(name, signal),
  ];
}
