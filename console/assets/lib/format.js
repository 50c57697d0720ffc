// Numbers, sizes and times as people read them.

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
/** @type {[string, number][]} */
const TIME_UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
];

/** Every digit. @param {number | string} whole */
export const count = (whole) =>
  /^-?\d+$/.test(`${whole}`) ? BigInt(whole).toLocaleString("en") : "";

/** About three digits: 1.25K. @param {number} value */
export const compact = (value) => COMPACT.format(value < 10 ? Number(value.toFixed(2)) : value);

/** @param {number | string} whole @param {string} noun */
export const plural = (whole, noun) => `${count(whole)} ${noun}${Number(whole) === 1 ? "" : "s"}`;

/** @param {number | string} size */
export function bytes(size) {
  let [value, unit] = [Number(size), 0];
  for (; value >= 1024 && unit < BYTE_UNITS.length - 1; unit++) value /= 1024;
  return `${Number(value.toFixed(value < 100 && unit > 0 ? 1 : 0))} ${BYTE_UNITS[unit]}`;
}

/** Nothing, if it is not known. @param {number | undefined} rate
 * @param {(value: number) => string} [amount] */
export const perSecond = (rate, amount = compact) =>
  rate === undefined ? "" : `${amount(rate)}/s`;

/** @param {number} ms */
export function duration(ms) {
  const [unit, size] = TIME_UNITS.find(([, unitMs]) => ms >= unitMs) ?? ["s", 1000];
  return `${Number((ms / size).toFixed(ms < 10 * size ? 1 : 0))} ${unit}`;
}

/** @param {number | string} time Epoch milliseconds, or RFC 3339. @param {number} nowMs */
export function ago(time, nowMs) {
  const ms = nowMs - new Date(time).getTime();
  const unit = TIME_UNITS.find(([, unitMs]) => ms >= unitMs);
  return unit ? `${Math.floor(ms / unit[1])} ${unit[0]} ago` : "just now";
}

/** In UTC, as the tables and the logs have it. @param {number | string} time */
export function timestamp(time) {
  const date = new Date(time);
  return Number.isNaN(date.getTime())
    ? `${time}`
    : date.toISOString().replace("T", " ").slice(0, -5);
}

/** @param {number} amount @param {string} currency A price file's, which may be any text.
 * @param {number} [digits] At most this many after the point.
 * @returns {string} */
export function money(amount, currency, digits = 2) {
  if (amount > 0 && amount < 0.005 && digits === 2) return `< ${money(0.01, currency)}`;
  const options = { minimumFractionDigits: 2, maximumFractionDigits: digits };
  const figure = amount.toLocaleString("en", options);
  return currency === "USD" ? `$${figure}` : `${figure} ${currency}`;
}
