// Is my data flowing?
import { getStatus, partsOf } from "../lib/api.js";
import { bytes, compact, count, duration, plural } from "../lib/format.js";
import { links } from "../lib/links.js";
import { session } from "../lib/session.js";
import { latestOnly } from "../lib/timing.js";
import { segments, textInput } from "../ui/controls.js";
import { fill, h, refresh } from "../ui/dom.js";
import { linkButton, pageHeader, stat } from "../ui/layout.js";
import { empty, notice, polled } from "../ui/states.js";
import { PipelineCard } from "./pipeline_card.js";

/** @typedef {import("../lib/api.js").Pipeline} Pipeline */
/** @typedef {import("../lib/api.js").Status} Status */
/** @typedef {{label: string, minutes: number, isLive?: boolean}} Range */

/** @type {Range[]} */
const RANGES = [
  { label: "Live", minutes: 3, isLive: true },
  { label: "15 min", minutes: 15 },
  { label: "1 hour", minutes: 60 },
  { label: "3 hours", minutes: 180 },
];
const LONGEST_MINUTES = 180;
const LIVE_POLL_MS = 2000;
const HISTORY_POLL_MS = 15_000;
const FIRST_CARDS = 12;

/** Trouble first. Flowing and idle rank alike, or cards would trade places as records come.
 * @param {Pipeline} pipeline */
const rank = ({ state }) =>
  ({ stuck: 0, behind: 1, starting: 2, flowing: 2, idle: 2, unattached: 3 })[state];

/** @param {Pipeline} pipeline */
const keyOf = ({ channel, stream }) => channel?.id ?? `stream ${stream?.name}`;

/** @param {(number | undefined)[]} numbers */
const sum = (numbers) => numbers.map((each) => each ?? 0).reduce((total, each) => total + each, 0);

/** @param {Status} status */
function totals(status) {
  const streams = partsOf("stream", status);
  const channels = partsOf("channel", status);
  const stuck = status.pipelines.filter(({ state }) => state === "stuck").length;
  const rejected = sum(channels.map(({ failedRows }) => failedRows));
  const inflow = compact(sum(streams.map(({ recordsPerSecond }) => recordsPerSecond)));
  const outflow = compact(sum(channels.map(({ rowsPerSecond }) => rowsPerSecond)));
  const volume = bytes(sum(streams.map(({ bytesPerSecond }) => bytesPerSecond)));
  const lag = duration(Math.max(0, ...channels.map(({ lagMs }) => lagMs)));
  const recent = `in the last ${duration(status.window.points * status.window.periodMs)}`;
  return [
    stat("Records in", `${inflow}/s`, `${volume}/s to ${plural(streams.length, "stream")}`),
    stat("Rows delivered", `${outflow}/s`, `by ${plural(channels.length, "channel")}`),
    stat(
      "Longest lag",
      lag,
      stuck ? `${count(stuck)} stuck` : "nothing is stuck",
      stuck ? "bad" : "",
    ),
    stat("Rejected", count(rejected), recent, rejected ? "warning" : ""),
  ];
}

const nothingYet = () =>
  empty(
    "overview",
    "Nothing is flowing yet",
    h("p", {}, `There is no stream or channel in ${session().region} that this key may see.`),
    linkButton(links.start, "Make a pipeline", "primary"),
  );

const noFigures = () =>
  notice(
    "denied",
    "This key may not see rates or charts",
    "They need cloudwatch:GetMetricData or calve:GetMetrics.",
  );

class Board {
  /** @type {Map<string, PipelineCard>} */ #cards = new Map();
  /** @type {(() => void) | undefined} */ #drawAgain;
  #shownCount = FIRST_CARDS;
  #totals = h("div", { class: "stats" });
  #preface = h("div", { class: "stack" });
  #list = h("div", { class: "stack roomy" });
  #footer = h("div", { class: "stack" });
  #filter = textInput({
    type: "search",
    placeholder: "Filter by name",
    "aria-label": "Filter by name",
    hidden: true,
    oninput: () => this.#drawAgain?.(),
  });
  #more = h("button", { hidden: true, onclick: () => this.#showMore() }, "Show more");
  elements = [this.#totals, this.#preface, this.#filter, this.#list, this.#more, this.#footer];

  /** @param {Status} status @param {Range} range */
  update(status, range) {
    const pipelines = status.pipelines
      .filter(({ stream, channel }) => stream || channel)
      .sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
    refresh(this.#totals, pipelines.length > 0 && status.hasFigures && totals(status));
    refresh(this.#preface, pipelines.length > 0 && !status.hasFigures && noFigures());
    refresh(
      this.#footer,
      pipelines.length === 0 && nothingYet(),
      status.truncated && notice("info", "There are more than the server lists at once"),
    );
    this.#filter.hidden = pipelines.length <= FIRST_CARDS / 2 && !this.#filter.value;
    this.#drawAgain = () => this.#draw(pipelines, status, range);
    this.#drawAgain();
  }

  /** @param {Pipeline[]} pipelines @param {Status} status @param {Range} range */
  #draw(pipelines, status, range) {
    const wanted = this.#filter.value.trim().toLowerCase();
    const matching = pipelines.filter(({ name, stream, channel }) =>
      [name, stream?.name, channel?.target].some((text) => text?.toLowerCase().includes(wanted)),
    );
    const earlier = this.#cards;
    this.#cards = new Map();
    for (const pipeline of matching.slice(0, this.#shownCount)) {
      const card = earlier.get(keyOf(pipeline)) ?? new PipelineCard();
      card.update(pipeline, status, range);
      this.#cards.set(keyOf(pipeline), card);
    }
    const isFilteredOut = pipelines.length > 0 && matching.length === 0;
    const cards = [...this.#cards.values()].map(({ element }) => element);
    refresh(this.#list, cards, isFilteredOut && empty("overview", "No name matches"));
    this.#more.hidden = matching.length <= this.#shownCount;
  }

  #showMore() {
    this.#shownCount += FIRST_CARDS;
    this.#drawAgain?.();
  }
}

/** @type {import("../main.js").Page} */
export function overviewPage(_, pageSignal) {
  const board = new Board();
  const state = h("div", { class: "stack" });
  const nextSignal = latestOnly(pageSignal);

  /** @param {Range} range */
  function watch(range) {
    const signal = nextSignal();
    // One more minute than is drawn, since the last has only begun.
    const minutes = Math.min(range.minutes + 1, LONGEST_MINUTES);
    const update = async () => board.update(await getStatus(minutes, signal), range);
    const everyMs = range.isLive ? LIVE_POLL_MS : HISTORY_POLL_MS;
    fill(state, polled("get the status", everyMs, signal, update));
  }

  watch(RANGES[0]);
  const header = pageHeader(
    "Overview",
    "Each stream, and where its records go.",
    segments("Time range", RANGES, watch),
  );
  return [header, state, board.elements];
}
