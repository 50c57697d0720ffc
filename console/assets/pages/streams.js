// What arrived in a stream?
import { getLatestRecords, partsOf } from "../lib/api.js";
import { bytes, perSecond, plural, timestamp } from "../lib/format.js";
import { links } from "../lib/links.js";
import { session } from "../lib/session.js";
import { producerSnippets } from "../lib/snippets.js";
import { checkbox } from "../ui/controls.js";
import { h, refresh } from "../ui/dom.js";
import { card, linkButton, pageHeader, tabs } from "../ui/layout.js";
import { snippetCard } from "../ui/snippet_card.js";
import { empty, polled } from "../ui/states.js";
import { payloadText } from "../ui/values.js";
import { directory } from "./directory.js";

const POLL_MS = 3000;

/** @param {AbortSignal} signal */
const streamList = (signal) =>
  directory(
    {
      noun: "stream",
      minutes: 3,
      itemsOf: (status) => partsOf("stream", status),
      columns: [
        { title: "Stream", kind: "wide" },
        { title: "Records", kind: "number" },
        { title: "Volume", kind: "number" },
      ],
      cellsOf: (stream) => [
        h("a", { href: links.stream(stream.name) }, stream.name),
        perSecond(stream.recordsPerSecond),
        perSecond(stream.bytesPerSecond, bytes),
      ],
      linkByName: links.stream,
    },
    signal,
  );

/** @param {import("../lib/api.js").StreamRecord} record */
function recordItem(record) {
  const facts = [
    bytes(record.bytes),
    record.unpacked && "unpacked",
    record.truncated && "only the start is shown",
    record.shardId,
    `key ${record.partitionKey}`,
  ];
  const title = `Sequence number ${record.sequenceNumber}`;
  const time = h("time", {}, timestamp(record.arrival));
  const label = h("small", { title }, time, facts.filter(Boolean).join(" · "));
  return h("li", {}, label, payloadText(record));
}

/** @param {string} name @param {AbortSignal} signal */
function latestRecords(name, signal) {
  const follow = h("input", { type: "checkbox", checked: true });
  const list = h("ol", { class: "records" });
  const footer = h("div", { class: "stack muted" });
  // New records would take away what someone is about to copy.
  const isSelecting = () =>
    !getSelection()?.isCollapsed && list.contains(getSelection()?.anchorNode ?? null);
  const state = polled("read this stream", POLL_MS, signal, async () => {
    if (!follow.checked || isSelecting()) return;
    const { records } = await getLatestRecords(name, signal);
    refresh(list, records.toReversed().map(recordItem));
    refresh(
      footer,
      records.length > 0
        ? `The last ${plural(records.length, "record")}, newest first. Times are UTC.`
        : empty(
            "stream",
            "No records",
            h("p", {}, "None has arrived, or all have expired. New ones will appear here."),
            linkButton(links.stream(name, "connect"), "Send one"),
          ),
    );
  });
  return card("Latest records", checkbox("Follow", follow), state, list, footer);
}

/** @param {string} name */
const connect = (name) => snippetCard("Send records", producerSnippets(session(), name));

/** @type {Record<string, {label: string, draw: (name: string, signal: AbortSignal) => Element}>} */
const TABS = {
  records: { label: "Records", draw: latestRecords },
  connect: { label: "Connect", draw: connect },
};

/** @type {import("../main.js").Page} */
export function streamsPage([name, tab = "records"], signal) {
  if (!name) return [pageHeader("Streams", "Where records arrive."), streamList(signal)];
  if (!Object.hasOwn(TABS, tab)) return null;
  return [
    pageHeader(name, "Stream"),
    tabs(TABS, tab, (part) => links.stream(name, part)),
    TABS[tab].draw(name, signal),
  ];
}
