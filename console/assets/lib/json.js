// Reads JSON as text. JSON.parse would round large numbers, and refuses the broken rows that the
// console most needs to show.

/**
 * @typedef {object} Token
 * @property {"key" | "string" | "number" | "word" | "mark" | "space"} kind
 * @property {string} text
 * @property {string[]} path The keys that lead here, with "element" for an array, as in Iceberg.
 */

const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/.source;
const NUMBER = /-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/.source;
const TOKEN = new RegExp(
  `(?<string>${STRING})|(?<number>${NUMBER})|(?<space>\\s+)|(?<mark>[{}[\\]:,])|` +
    `(?<word>"[^]*|[^\\s{}[\\]:,"]+)`,
  "gs",
);
const STRING_OR_NUMBER = new RegExp(`${STRING}|${NUMBER}`, "g");
const DEEPEST_PATH = 32;

/** Like JSON.parse, but an integer that a number cannot hold becomes a string of its digits.
 * @param {string} text @returns {any} */
export function parseExact(text) {
  const protect = (/** @type {string} */ token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token;
  return JSON.parse(text.replace(STRING_OR_NUMBER, protect));
}

/** What a string token says, or the token itself if it is malformed. @param {string} token */
export function unquote(token) {
  try {
    return String(JSON.parse(token));
  } catch {
    return token;
  }
}

/** Cuts any text into tokens, which joined give the text again. @param {string} text */
export function tokenize(text) {
  /** @type {Token[]} */
  const tokens = [];
  /** @type {{isArray: boolean, key?: string}[]} */
  const open = [];
  for (const { 0: token, groups = {} } of text.matchAll(TOKEN)) {
    let kind = /** @type {Token["kind"]} */ (Object.keys(groups).find((name) => groups[name]));
    const inner = open.at(-1);
    if (token === "}" || token === "]") {
      open.pop();
    } else if (token === "," && inner && !inner.isArray) {
      inner.key = undefined;
    } else if (kind === "string" && inner && inner.key === undefined) {
      kind = "key";
      inner.key = unquote(token);
    }
    const path = open.slice(0, DEEPEST_PATH).flatMap(({ key }) => key ?? []);
    tokens.push({ kind, text: token, path });
    if (token === "{") open.push({ isArray: false });
    if (token === "[") open.push({ isArray: true, key: "element" });
  }
  return tokens;
}

/** The JSON text of each member of a well-formed object. @param {string} text */
export function members(text) {
  /** @type {Map<string, string>} */
  const found = new Map();
  for (const { kind, text: token, path } of tokenize(text)) {
    const isLabel = path.length === 1 && (kind === "key" || token === ":");
    if (path.length > 0 && !isLabel) found.set(path[0], (found.get(path[0]) ?? "") + token);
  }
  return found;
}
