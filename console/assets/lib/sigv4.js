// AWS Signature Version 4, for requests to the server that this page came from.
import { hex, hmac, sha256 } from "./sha256.js";

/** @typedef {{id: string, secret: string, token?: string}} Keys */
/** @typedef {Record<string, string | number | undefined>} Query */

/** Percent-encodes all but RFC 3986's unreserved characters. @param {string} text */
export function encode(text) {
  const escape = (/** @type {string} */ mark) =>
    `%${mark.charCodeAt(0).toString(16).toUpperCase()}`;
  return encodeURIComponent(text).replace(/[!'()*]/g, escape);
}

/** In the form and order that is signed. Undefined values are left out. @param {Query} query */
export function encodeQuery(query) {
  return Object.keys(query)
    .filter((name) => query[name] !== undefined)
    .sort()
    .map((name) => `${encode(name)}=${encode(String(query[name]))}`)
    .join("&");
}

/**
 * The headers that prove a request. Its path and query are as they will be sent, and its own
 * headers have names in lower case.
 * @param {{method: string, path: string, query: string, body: string,
 *   headers?: Record<string, string>}} request
 * @param {{keys: Keys, region: string, service: string, nowMs: number}} signer
 */
export function signatureHeaders(request, { keys, region, service, nowMs }) {
  const timestamp = new Date(nowMs).toISOString().replace(/[-:]|\.\d+/g, "");
  const scope = [timestamp.slice(0, 8), region, service, "aws4_request"];
  /** @type {Record<string, string>} */
  const headers = { "x-amz-date": timestamp };
  if (keys.token) headers["x-amz-security-token"] = keys.token;

  const signed = Object.entries({ host: location.host, ...request.headers, ...headers });
  signed.sort(([a], [b]) => (a < b ? -1 : 1));
  const names = signed.map(([name]) => name).join(";");
  const canonical = [
    request.method,
    request.path.split("/").map(encode).join("/"),
    request.query,
    signed.map(([name, value]) => `${name}:${value}\n`).join(""),
    names,
    hex(sha256(request.body)),
  ].join("\n");

  /** @type {string | Uint8Array} */
  let key = `AWS4${keys.secret}`;
  for (const part of scope) key = hmac(key, part);
  const claim = ["AWS4-HMAC-SHA256", timestamp, scope.join("/"), hex(sha256(canonical))].join("\n");
  headers.authorization =
    `AWS4-HMAC-SHA256 Credential=${keys.id}/${scope.join("/")}, ` +
    `SignedHeaders=${names}, Signature=${hex(hmac(key, claim))}`;
  return headers;
}
