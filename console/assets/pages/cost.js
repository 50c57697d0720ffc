// What would this cost on AWS?
import { getCost } from "../lib/api.js";
import { duration, money } from "../lib/format.js";
import { latestOnly } from "../lib/timing.js";
import { bar } from "../ui/charts.js";
import { field, form, segments } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { card, grid, pageHeader, stat } from "../ui/layout.js";
import { load } from "../ui/states.js";

/**
 * @typedef {object} Estimate
 * @property {{seconds: number}} [window] Absent from a what-if.
 * @property {{date: string, region: string, currency: string}} prices
 * @property {{group: string, label: string, quantity: number, unit: string, unitPrice: number,
 *   cost: number}[]} items
 * @property {number} total
 * @property {{delivery: number, channelDelivery: number, total: number}} firehose
 * @property {string[]} notes
 */

/** @param {Estimate} estimate */
function totals({ total, firehose, window, prices: { currency } }) {
  const basis = window
    ? `at the rate of the last ${duration(window.seconds * 1000)}`
    : "for this what-if";
  return h(
    "div",
    { class: "stats" },
    stat("A month on AWS", money(total, currency), basis),
    stat("Of that, delivery", money(firehose.channelDelivery, currency), "by channels"),
    stat("With Firehose", money(firehose.total, currency), "in place of channels"),
    stat("Of that, Firehose", money(firehose.delivery, currency), "for the same delivery"),
  );
}

/** @param {Estimate} estimate */
function breakdown({ items, prices }) {
  const largest = Math.max(...items.map(({ cost }) => cost));
  /** @type {import("../ui/layout.js").Column[]} */
  const columns = [
    { title: "Item", kind: "short" },
    { title: "Cost", kind: "number" },
    { title: "Beside the largest", kind: "share" },
    { title: "Each month", kind: "number" },
    { title: "Unit price", kind: "number" },
  ];
  const rows = items.map(({ group, label, quantity, unit, unitPrice, cost }) => [
    [h("span", { class: "muted" }, `${group} · `), label],
    h("b", {}, money(cost, prices.currency)),
    bar(cost / largest),
    [
      quantity.toLocaleString("en", { maximumFractionDigits: quantity < 100 ? 2 : 0 }),
      h("span", { class: "muted" }, ` ${unit}`),
    ],
    money(unitPrice, prices.currency, 8),
  ]);
  const source = `Prices of ${prices.date}, in ${prices.region}`;
  return card("Where it would go", source, grid("Costs", columns, rows));
}

/** @param {Estimate} estimate */
const assumptions = ({ notes }) =>
  notes.length > 0 &&
  card(
    "Assumptions",
    null,
    h(
      "ul",
      { class: "notes" },
      notes.map((note) => h("li", {}, note)),
    ),
  );

/** @type {import("../main.js").Page} */
export function costPage(_, pageSignal) {
  const place = h("div", { class: "stack roomy costs" });
  const nextSignal = latestOnly(pageSignal);
  /** @param {import("../lib/sigv4.js").Query} query */
  function show(query) {
    const signal = nextSignal();
    load(place, "estimate the cost", signal, async () => {
      const estimate = await getCost(query, signal);
      return [totals(estimate), breakdown(estimate), assumptions(estimate)];
    });
  }

  const volume = h("input", { type: "number", required: true, min: 0, step: "any", value: 100 });
  const size = h("input", { type: "number", min: 1, placeholder: "Optional" });
  const showWhatIf = () => show({ gbPerDay: volume.value, recordBytes: size.value || undefined });
  const whatIf = form(
    "card settings",
    showWhatIf,
    field("GB a day", volume),
    field("Bytes in a record", size),
    h("button", { class: "primary" }, "Estimate"),
  );
  const bases = [
    { label: "Measured", isWhatIf: false },
    { label: "What if", isWhatIf: true },
  ];
  const choose = (/** @type {{isWhatIf: boolean}} */ { isWhatIf }) => {
    whatIf.hidden = !isWhatIf;
    if (isWhatIf) whatIf.requestSubmit();
    else show({});
  };
  choose(bases[0]);
  const subtitle = "What the same work would cost on AWS in 30 days.";
  return [pageHeader("Cost", subtitle, segments("Basis", bases, choose)), whatIf, place];
}
