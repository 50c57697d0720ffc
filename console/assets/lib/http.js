// One request to the server, with its failure as an ApiError.
import { parseExact } from "./json.js";
import { encode, encodeQuery, signatureHeaders } from "./sigv4.js";

/**
 * @typedef {object} Call
 * @property {string} path
 * @property {string} [method] By default GET, or POST if there is a body.
 * @property {string} [service] The name to sign for; by default "calve".
 * @property {import("./sigv4.js").Query} [query]
 * @property {object | string} [body] An object is sent as JSON.
 * @property {Record<string, string>} [headers]
 * @property {AbortSignal} [signal]
 */

export class ApiError extends Error {
  /** @param {string} message @param {string} code @param {number} status 0 if nothing answered. */
  constructor(message, code, status) {
    super(message);
    this.code = code;
    this.status = status;
  }

  get isDenial() {
    return /AccessDenied|Forbidden/.test(this.code);
  }

  get isUnauthenticated() {
    return /UnrecognizedClient|ExpiredToken|InvalidSignature|NotAuthorized/.test(this.code);
  }
}

/** A template tag that keeps each value within its segment of a path.
 * @param {TemplateStringsArray} literals @param {...string} values */
export const path = (literals, ...values) => String.raw(literals, ...values.map(encode));

/** Each API has a form of its own for errors, and a proxy may answer with none of them.
 * @param {Response} response @param {string} text */
function errorOf(response, text) {
  const isJson = response.headers.get("content-type")?.includes("json") && text.startsWith("{");
  const body = isJson ? JSON.parse(text) : {};
  const message = body.message ?? body.Message ?? body.error?.message;
  const code = response.headers.get("x-amzn-errortype") ?? body.error?.type ?? "";
  return new ApiError(message ?? `The server answered ${response.status}.`, code, response.status);
}

/**
 * @param {Call} call
 * @param {{keys: import("./sigv4.js").Keys, region: string, nowMs: number}} [signer]
 * @returns {Promise<any>}
 */
export async function send(call, signer) {
  const body = typeof call.body === "object" ? JSON.stringify(call.body) : call.body;
  const method = call.method ?? (body === undefined ? "GET" : "POST");
  const query = encodeQuery(call.query ?? {});
  const request = { method, path: call.path, query, body: body ?? "", headers: call.headers };
  const proof =
    signer && signatureHeaders(request, { service: call.service ?? "calve", ...signer });
  const headers = new Headers({ "content-type": "application/json", ...call.headers, ...proof });

  let response, text;
  try {
    const target = query ? `${call.path}?${query}` : call.path;
    response = await fetch(target, {
      method,
      headers,
      body,
      signal: call.signal,
      cache: "no-store",
    });
    text = await response.text();
  } catch {
    call.signal?.throwIfAborted();
    throw new ApiError("The server cannot be reached. Is it still running?", "Unreachable", 0);
  }
  if (!response.ok) throw errorOf(response, text);
  return text ? parseExact(text) : {};
}
