// Is my table healthy?
import { getFiles } from "../lib/api.js";
import { bytes, count, plural, timestamp } from "../lib/format.js";
import { unquote } from "../lib/json.js";
import { latestOnly } from "../lib/timing.js";
import { bar, histogram } from "../ui/charts.js";
import { h } from "../ui/dom.js";
import { card, grid, stat } from "../ui/layout.js";
import { load } from "../ui/states.js";
import { maintenanceCard } from "./table_maintenance.js";

/** @typedef {import("../lib/api.js").TableFiles} TableFiles */

/** Iceberg stores these as counts since 1970. @type {Map<string, (units: number) => string>} */
const TIME_TRANSFORMS = new Map([
  ["hour", (hours) => timestamp(hours * 3_600_000).replace(/:00$/, "")],
  ["month", (months) => timestamp(Date.UTC(1970, months)).replace(/-01 .*/, "")],
  ["year", (years) => String(1970 + years)],
]);

/** @param {import("../lib/api.js").Partition} partition */
function partitionName({ fields }) {
  const terms = fields.map(({ name, transform, value }) => {
    const asTime = value === "null" ? undefined : TIME_TRANSFORMS.get(transform);
    const shown = asTime?.(Number(value)) ?? (value.startsWith('"') ? unquote(value) : value);
    return h("code", {}, h("span", { class: "muted" }, `${name}=`), shown, " ");
  });
  return terms.length > 0 ? terms : "Not partitioned";
}

/** @param {TableFiles} files */
function summary({ data, deletes, partitionCount, hasMorePartitions }) {
  const average = data.files ? `${bytes(Number(data.bytes) / data.files)} on average` : "none yet";
  const spread = partitionCount
    ? `${plural(Math.round(data.files / partitionCount), "file")} in each, on average`
    : "none yet";
  return h(
    "div",
    { class: "stats" },
    stat("Data files", count(data.files), average),
    stat("Size", bytes(data.bytes), plural(data.rows, "stored row")),
    hasMorePartitions
      ? stat("Partitions", `${count(partitionCount)}+`, "too many to count")
      : stat("Partitions", count(partitionCount), spread),
    stat("Delete files", count(deletes.files), plural(deletes.rows, "delete")),
  );
}

/** @param {TableFiles} files */
function sizesCard({ sizes }) {
  const classes = sizes.map(({ files, bytes: size, belowBytes }, i) => ({
    label: belowBytes ? `< ${bytes(belowBytes)}` : `≥ ${bytes(sizes[i - 1].belowBytes ?? 0)}`,
    value: files,
    detail: `${plural(files, "file")}, ${bytes(size)}`,
  }));
  return card(
    "File sizes",
    "Fewer, larger files make queries faster",
    histogram("Files by size", classes),
  );
}

/** @param {TableFiles} files */
function partitionsCard({ partitions, partitionCount }) {
  const largest = Math.max(1, ...partitions.map((partition) => Number(partition.bytes)));
  const rows = partitions.map((partition) => [
    partitionName(partition),
    count(partition.files),
    count(partition.rows),
    bytes(partition.bytes),
    bar(Number(partition.bytes) / largest),
  ]);
  /** @type {import("../ui/layout.js").Column[]} */
  const columns = [
    { title: "Partition" },
    { title: "Files", kind: "number" },
    { title: "Rows", kind: "number" },
    { title: "Size", kind: "number" },
    { title: "Beside the largest", kind: "share" },
  ];
  const note =
    rows.length < partitionCount ? `The ${rows.length} last written` : "Last written first";
  return card("Partitions", note, grid("Partitions", columns, rows));
}

/** @param {import("../lib/api.js").TableName} name @param {AbortSignal} pageSignal */
export function tableHealth(name, pageSignal) {
  const figures = h("div", { class: "stack roomy" });
  const partitions = h("div", { class: "stack" });
  const nextSignal = latestOnly(pageSignal);
  function survey() {
    const signal = nextSignal();
    return load(figures, "read this table’s files", signal, async () => {
      const files = await getFiles(name, signal);
      partitions.replaceChildren(...(files.data.files ? [partitionsCard(files)] : []));
      return [summary(files), files.data.files > 0 && sizesCard(files)];
    });
  }
  survey();
  return [figures, maintenanceCard(name, pageSignal, survey), partitions];
}
