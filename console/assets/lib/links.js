// The console's addresses. They are fragments, so the server needs to know of only one page.
import { path } from "./http.js";

/** @typedef {import("./api.js").TableName} TableName */

export const links = {
  overview: "#/",
  streams: "#/streams",
  tables: "#/tables",
  sql: "#/sql",
  rejected: "#/rejected",
  cost: "#/cost",
  start: "#/start",

  /** @param {string} name @param {string} [tab] */
  stream: (name, tab = "records") => path`#/streams/${name}/${tab}`,

  /** @param {TableName} name @param {string} [tab] */
  table: ({ bucket, namespace, table }, tab = "rows") =>
    path`#/tables/${bucket}/${namespace}/${table}/${tab}`,

  /** @param {TableName} name */
  query: ({ bucket, namespace, table }) => path`#/sql/${bucket}/${namespace}/${table}`,

  /** @param {string} channel */
  letters: (channel) => path`#/rejected/${channel}`,
};

/** The segments of the current address, or null if it is malformed. */
export function currentSegments() {
  try {
    return location.hash.split("/").slice(1).filter(Boolean).map(decodeURIComponent);
  } catch {
    return null;
  }
}

/** @param {string} dotted BUCKET.NAMESPACE.TABLE @returns {TableName} */
export function parseTableName(dotted) {
  const [bucket, namespace, table] = dotted.split(".");
  return { bucket, namespace, table };
}
