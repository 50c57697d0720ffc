// Turns the server's figures for each minute into lines to draw. The last figure is of the running
// minute, so the differences between polls give a finer line from the moment the page was opened.

/** @typedef {{timeMs: number, value: number}} Point */
/** @typedef {Pick<import("./api.js").Status, "nowMs" | "window">} Moment */

const SMOOTHING_MS = 15_000; // Several deliveries, or each would show as a spike.
const KEPT_MS = 10 * 60_000;
const LONGEST_GAP_MS = 60_000; // Polls stop while the tab is hidden.

/** The slope, a second, of the straight line that fits best. @param {Point[]} points */
function slopeOf(points) {
  const meanMs = points.reduce((sum, { timeMs }) => sum + timeMs, 0) / points.length;
  let [rise, run] = [0, 0];
  for (const { timeMs, value } of points) {
    rise += (timeMs - meanMs) * (value - points[0].value);
    run += (timeMs - meanMs) ** 2;
  }
  return Math.max(0, (1000 * rise) / run);
}

export class Trace {
  /** @type {Point[]} */ #minutes = [];
  /** @type {Point[]} What each poll saw: a level, or a running total. */ #samples = [];
  /** @type {Point[]} The same, smoothed. */ #fine = [];
  /** @type {Map<number, number>} The last poll's sums, by their minutes. */ #sums = new Map();

  /** Takes sums, to be drawn as a rate a second. @param {Moment} at @param {number[]} series */
  addCounts({ nowMs, window: { startMs, periodMs } }, series) {
    const sums = new Map(series.map((sum, i) => [startMs + i * periodMs, sum]));
    // A minute that has hardly begun says little about the rate.
    this.#minutes = [...sums]
      .filter(([minuteMs]) => nowMs - minuteMs >= SMOOTHING_MS)
      .map(([minuteMs, sum]) => {
        const endMs = Math.min(minuteMs + periodMs, nowMs);
        return { timeMs: endMs, value: (sum * 1000) / (endMs - minuteMs) };
      });

    let total = this.#samples.at(-1)?.value ?? 0;
    const [earliestKnownMs] = this.#sums.keys();
    for (const [minuteMs, sum] of sums) {
      if (minuteMs >= earliestKnownMs) total += Math.max(0, sum - (this.#sums.get(minuteMs) ?? 0));
    }
    this.#sums = sums;
    const recent = this.#sample(nowMs, total);
    if (nowMs - recent[0].timeMs >= SMOOTHING_MS / 4) {
      this.#fine.push({ timeMs: nowMs, value: slopeOf(recent) });
    }
  }

  /** Takes a level, to be drawn at its worst.
   * @param {Moment} at @param {number[]} series @param {number} current */
  addLevels({ nowMs, window: { startMs, periodMs } }, series, current) {
    const endOf = (/** @type {number} */ i) => Math.min(startMs + (i + 1) * periodMs, nowMs);
    this.#minutes = series.map((value, i) => ({ timeMs: endOf(i), value }));
    const recent = this.#sample(nowMs, current);
    this.#fine.push({ timeMs: nowMs, value: Math.max(...recent.map(({ value }) => value)) });
  }

  /** @param {boolean} isLive @returns {Point[]} */
  points(isLive) {
    if (!isLive || this.#fine.length === 0) return this.#minutes;
    const earlier = this.#minutes.filter(({ timeMs }) => timeMs < this.#fine[0].timeMs);
    return [...earlier, ...this.#fine];
  }

  /** Adds a sample, and returns those to smooth over. @param {number} nowMs @param {number} value */
  #sample(nowMs, value) {
    const gapMs = nowMs - (this.#samples.at(-1)?.timeMs ?? nowMs);
    const within = (/** @type {Point[]} */ points, /** @type {number} */ ms) =>
      points.filter(({ timeMs }) => Math.abs(gapMs) <= LONGEST_GAP_MS && nowMs - timeMs <= ms);
    this.#fine = within(this.#fine, KEPT_MS);
    this.#samples = [...within(this.#samples, SMOOTHING_MS + gapMs), { timeMs: nowMs, value }];
    return this.#samples;
  }
}
