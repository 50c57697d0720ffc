// Shows users' data: records, cells and columns.
import { tokenize, unquote } from "../lib/json.js";
import { h } from "./dom.js";
import { grid } from "./layout.js";

/** @typedef {import("../lib/api.js").Field} Field */

const COLOURED_CHARACTERS = 20_000;

/** @param {import("../lib/json.js").Token} token @param {string} field */
function isWithin({ path }, field) {
  // A record may be an array of rows.
  const candidates = path[0] === "element" ? [path, path.slice(1)] : [path];
  return candidates.some((keys) => `${keys.join(".").toLowerCase()}.`.startsWith(`${field}.`));
}

/** The text as it is, coloured. @param {string} text @param {string} [markedField] A column's path. */
export function jsonText(text, markedField) {
  const code = h("code", { class: "json" });
  /** @type {HTMLElement | null} */
  let mark = null;
  for (const token of tokenize(text.slice(0, COLOURED_CHARACTERS))) {
    const isMarked = markedField && isWithin(token, markedField.toLowerCase());
    mark = isMarked ? (mark ?? code.appendChild(h("mark"))) : null;
    const isPlain = token.kind === "space" || token.kind === "mark";
    (mark ?? code).append(isPlain ? token.text : h("span", { class: token.kind }, token.text));
  }
  code.append(text.slice(COLOURED_CHARACTERS));
  return code;
}

/** @param {import("../lib/api.js").Payload} payload @param {string} [markedField] */
export function payloadText({ data, rawData = "" }, markedField) {
  if (data !== undefined) return jsonText(data, markedField);
  const shown = rawData.length > 400 ? `${rawData.slice(0, 400)}…` : rawData;
  return h("code", { class: "json" }, h("em", {}, "Not text. In base64: "), shown);
}

export const nullCell = () => h("span", { class: "null" }, "null");

/** @param {string} text */
export const textCell = (text) => h("div", { class: "cell" }, text);

/** @param {string} json One value. */
export function jsonCell(json) {
  if (json === "null") return nullCell();
  if (json.startsWith('"')) return textCell(unquote(json));
  return /^[[{]/.test(json) ? h("div", { class: "cell" }, jsonText(json)) : json;
}

/** @param {any} type Iceberg's. @returns {string} */
export function typeName(type) {
  if (type.type === "list") return `list<${typeName(type.element)}>`;
  if (type.type === "map") return `map<${typeName(type.key)}, ${typeName(type.value)}>`;
  return type.type ?? type;
}

/** @param {string} name */
export const isNumeric = (name) => /^(\w*int|integer|long|float|real|double|decimal.*)$/.test(name);

/** Every field at any depth, each before those inside it.
 * @param {any} type @param {string} [prefix] @returns {(Field & {prefix: string})[]} */
export function allFields(type, prefix = "") {
  if (type.type === "list") return allFields(type.element, `${prefix}element.`);
  if (type.type === "map") return allFields(type.value, `${prefix}value.`);
  return (type.fields ?? []).flatMap((/** @type {Field} */ field) => [
    { ...field, prefix },
    ...allFields(field.type, `${prefix}${field.name}.`),
  ]);
}

/** @param {import("../lib/api.js").Schema} schema @param {(field: Field) => string} [noteOf] */
export function schemaGrid(schema, noteOf) {
  const rows = allFields(schema).map((field) => [
    h("code", {}, h("span", { class: "muted" }, field.prefix), field.name),
    h("code", { class: "type" }, typeName(field.type)),
    ...(noteOf ? [noteOf(field)] : []),
  ]);
  return grid(
    "Columns",
    [{ title: "Column" }, { title: "Type" }, ...(noteOf ? [{ title: "Notes" }] : [])],
    rows,
  );
}
