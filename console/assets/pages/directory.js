// The list that a section opens with: of streams, of tables, or of channels.
import { getStatus } from "../lib/api.js";
import { links } from "../lib/links.js";
import { session } from "../lib/session.js";
import { form, textInput } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { grid, linkButton } from "../ui/layout.js";
import { empty, loaded, notice } from "../ui/states.js";

/**
 * @template {{name: string}} Item
 * @typedef {object} Directory
 * @property {"stream" | "table" | "channel"} noun
 * @property {number} minutes Of the status that its figures come from.
 * @property {(status: import("../lib/api.js").Status) => Item[]} itemsOf
 * @property {import("../ui/layout.js").Column[]} columns
 * @property {(item: Item) => import("../ui/dom.js").Children[]} cellsOf
 * @property {(name: string) => string} linkByName
 */

/** A key may be allowed to use what it may not list, so a name can be opened without being found.
 * @template {{name: string}} Item @param {Directory<Item>} about @param {AbortSignal} signal */
export function directory({ noun, minutes, itemsOf, columns, cellsOf, linkByName }, signal) {
  const isTable = noun === "table";
  const search = textInput({
    type: "search",
    required: true,
    placeholder: `Filter, or open by ${isTable ? "BUCKET.NAMESPACE.TABLE" : "name"}`,
    "aria-label": `Name of a ${noun}`,
    pattern: isTable ? "[^.]+\\.[^.]+\\.[^.]+" : undefined,
  });
  const open = () => (location.hash = linkByName(search.value.trim()));

  const listing = loaded(`list the ${noun}s`, signal, async () => {
    const status = await getStatus(minutes, signal);
    const items = itemsOf(status);
    if (items.length === 0) {
      const why = `There are none in ${session().region}, or this key may not describe them.`;
      return empty(
        noun,
        `No ${noun}s`,
        h("p", {}, why),
        linkButton(links.start, "Make a pipeline"),
      );
    }
    const place = h("div", { class: "card" });
    const draw = () => {
      const wanted = search.value.trim().toLowerCase();
      const rows = items.filter(({ name }) => name.toLowerCase().includes(wanted)).map(cellsOf);
      fill(place, rows.length ? grid(`${noun}s`, columns, rows) : empty(noun, "No name matches"));
    };
    search.addEventListener("input", draw);
    draw();
    const advice = "Open any other by its name.";
    return [
      status.truncated && notice("info", "There are more than the server lists at once", advice),
      place,
    ];
  });
  return [form("row search", open, search, h("button", {}, "Open")), listing];
}
