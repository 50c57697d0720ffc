// One stream, its channel and their table, with charts that last from poll to poll.
import { ago, bytes, compact, count, duration, perSecond, plural } from "../lib/format.js";
import { links } from "../lib/links.js";
import { Trace } from "../lib/trace.js";
import { TimeChart } from "../ui/charts.js";
import { h, refresh } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { badge } from "../ui/layout.js";
import { notice } from "../ui/states.js";

/** @typedef {import("../lib/api.js").Pipeline} Pipeline */
/** @typedef {import("../lib/api.js").Status} Status */

const STATES = {
  flowing: { label: "Flowing", tone: "good" },
  idle: { label: "Idle", tone: "plain" },
  behind: { label: "Behind", tone: "warning" },
  stuck: { label: "Stuck", tone: "bad" },
  starting: { label: "Starting", tone: "info" },
  unattached: { label: "No channel", tone: "plain" },
};

/** One step on the way. The link itself stays, so that it keeps the focus. */
class Stage {
  element = h("a", { class: "stage" });

  /** @param {import("../ui/icons.js").IconName} kind
   * @param {{name: string, facts: string, href?: string, isAbsent?: boolean}} about */
  show(kind, { name, facts, href, isAbsent = false }) {
    this.element.classList.toggle("absent", isAbsent);
    if (href) this.element.href = href;
    else this.element.removeAttribute("href");
    refresh(this.element, icon(kind), h("b", { title: name }, name), h("small", {}, facts));
  }
}

/** @param {Pipeline} pipeline */
function aboutSource({ stream, channel }) {
  if (channel?.from) return { name: channel.from, facts: "Outside this server" };
  if (!stream) return { name: "Stream", facts: "Not one that this key may see", isAbsent: true };
  const { recordsPerSecond: records, bytesPerSecond: volume } = stream;
  const facts =
    records === undefined
      ? "Stream"
      : `${compact(records)} records/s · ${perSecond(volume, bytes)} on average`;
  return { name: stream.name, facts, href: links.stream(stream.name) };
}

/** @param {Pipeline} pipeline @param {number} nowMs */
function aboutChannel({ channel }, nowMs) {
  if (!channel) return { name: "No channel", facts: "None that this key may see", isAbsent: true };
  const last = channel.lastCommit
    ? `Delivered ${ago(channel.lastCommit, nowMs)}`
    : "No delivery yet";
  const facts = `${last} · every ${duration(channel.freshnessSeconds * 1000)}`;
  return { name: channel.name, facts, href: links.letters(channel.name) };
}

/** @param {Pipeline} pipeline */
function aboutTarget({ channel, table }) {
  if (!table) {
    const facts = channel?.destination ? `At ${channel.destination}` : "Destination";
    return channel
      ? { name: channel.target, facts }
      : { name: "No table", facts: "Records stay in the stream", isAbsent: true };
  }
  const facts =
    table.rows === undefined
      ? "Iceberg table"
      : `${plural(table.rows, "row")} · ${plural(table.files ?? 0, "file")} · ${bytes(table.bytes ?? 0)}`;
  return { name: table.name, facts, href: links.table(table) };
}

/** @param {Pipeline} pipeline */
function troubles({ state, reason, channel, table }) {
  const dropped = Object.keys(channel?.unknownKeys ?? {}).filter(Boolean);
  const isStuck = state === "stuck";
  return [
    reason &&
      notice(
        isStuck ? "bad" : "warning",
        isStuck ? "Why it is stuck" : STATES[state].label,
        reason,
      ),
    table?.problem && notice("warning", "The table needs attention", table.problem),
    dropped.length > 0 &&
      notice("info", "Keys that the table lacks are dropped", dropped.join(", ")),
  ];
}

export class PipelineCard {
  #title = h("h2");
  #state = h("span");
  #rejected = h("a", { class: "rejected" });
  #stages = [new Stage(), new Stage(), new Stage()];
  #flow = h(
    "div",
    { class: "flow" },
    this.#stages.map(({ element }) => element),
  );
  #troubles = h("div", { class: "stack" });
  #throughput = new TimeChart("Throughput", perSecond, 1);
  #lag = new TimeChart("Lag", duration, 1000);
  #errors = new TimeChart("Errors", perSecond, 1);
  #charts = h(
    "div",
    { class: "charts" },
    this.#throughput.element,
    this.#lag.element,
    this.#errors.element,
  );
  /** @type {Map<string, Trace>} */ #traces = new Map();

  element = h(
    "section",
    { class: "card pipeline" },
    h("header", {}, h("div", { class: "row" }, this.#title, this.#state), this.#rejected),
    this.#flow,
    this.#troubles,
    this.#charts,
  );

  /** @param {Pipeline} pipeline @param {Status} status @param {import("./overview.js").Range} range */
  update(pipeline, status, range) {
    const { name, state, channel } = pipeline;
    this.element.ariaLabel = name;
    this.#flow.dataset.state = state;
    refresh(this.#title, name);
    refresh(this.#state, badge(STATES[state].label, STATES[state].tone));
    this.#rejected.hidden = !channel?.failedRows;
    this.#rejected.href = links.letters(channel?.name ?? "");
    refresh(this.#rejected, `${count(channel?.failedRows ?? 0)} rejected`);
    this.#stages[0].show("stream", aboutSource(pipeline));
    this.#stages[1].show("channel", aboutChannel(pipeline, status.nowMs));
    this.#stages[2].show("table", aboutTarget(pipeline));
    refresh(this.#troubles, troubles(pipeline));
    this.#charts.hidden = !status.hasFigures;
    this.#drawCharts(pipeline, status, range);
  }

  /** @param {Pipeline} pipeline @param {Status} status @param {import("./overview.js").Range} range */
  #drawCharts({ stream, channel }, status, { minutes, isLive = false }) {
    /** A level has a current value, and a count has none.
     * @param {string} label @param {string} tone @param {number[]} [series] @param {number} [level] */
    const line = (label, tone, series, level) => {
      if (!series) return [];
      const trace = this.#traces.get(label) ?? new Trace();
      this.#traces.set(label, trace);
      if (level === undefined) trace.addCounts(status, series);
      else trace.addLevels(status, series, level);
      return [{ label, tone, points: trace.points(isLive) }];
    };
    const spanMs = minutes * 60_000;
    const span = {
      startMs: status.nowMs - spanMs,
      endMs: status.nowMs,
      label: `${duration(spanMs)} ago`,
    };
    const arrived = line("in", "inflow", stream?.series?.records);
    const delivered = line("out", "outflow", channel?.series?.rows);
    const rejected = line("rejected", "bad", channel?.series?.failedRows);
    const failed = line("failed", "delay", channel?.series?.failedDeliveries);
    const throttled = line("throttled", "warning", stream?.series?.throttled);
    this.#throughput.draw([...arrived, ...delivered], span);
    this.#lag.element.hidden = !channel;
    this.#lag.draw(line("at worst", "delay", channel?.series?.lagMs, channel?.lagMs), span);
    const occurred = [...throttled, ...failed].filter(({ points }) =>
      points.some(({ value }) => value > 0),
    );
    this.#errors.draw(channel ? [...occurred, ...rejected] : throttled, span);
  }
}
