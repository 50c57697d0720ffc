// Who is signed in. An access key signs one request, which trades it for short-lived keys with the
// same rights. Only those are kept, for this tab alone, and they are renewed while it is open.
import { ApiError, send } from "./http.js";
import { preferences, tabStorage } from "./storage.js";

/**
 * @typedef {object} Session
 * @property {import("./sigv4.js").Keys} keys
 * @property {number} renewAtMs
 * @property {string} principal
 * @property {string} account
 * @property {string} endpoint The address that other clients should use.
 * @property {string} region
 */

const STORAGE_KEY = "calve.session";
const RENEWAL_CHECK_MS = 60_000;

/** @type {Session | null} */
let current = JSON.parse(tabStorage.getItem(STORAGE_KEY) ?? "null");
let clockOffsetMs = 0;
let keysAreNeeded = true;
/** @type {(why?: string) => void} */
let notify = () => {};

/** The server's time, which a browser's clock may be far from. */
export const now = () => Date.now() + clockOffsetMs;
export const needsKeys = () => keysAreNeeded;
export const isSignedIn = () => current !== null;
export const lastRegion = () => preferences.getItem("calve.region") ?? "us-east-1";

export function session() {
  if (!current) throw new ApiError("You are signed out.", "SignedOut", 0);
  return current;
}

/** @param {Session} next */
function keep(next) {
  current = next;
  tabStorage.setItem(STORAGE_KEY, JSON.stringify(next));
  preferences.setItem("calve.region", next.region);
}

/** @param {import("./sigv4.js").Keys} keys @param {string} region @returns {Promise<Session>} */
async function trade(keys, region) {
  const signer = { keys, region, nowMs: now() };
  const { lifetimeMs, ...issued } = await send({ path: "/_calve/v1/session", body: {} }, signer);
  return { ...issued, region, renewAtMs: now() + lifetimeMs / 2 };
}

async function greet() {
  const greeting = await send({ path: "/_calve/v1/session" });
  clockOffsetMs = greeting.nowMs - Date.now();
  keysAreNeeded = greeting.needsKeys;
}

async function renewIfDue() {
  const old = current;
  if (!old || now() < old.renewAtMs) return;
  // If this fails it is tried again, and once the keys have expired the next call signs out.
  const renewed = await trade(old.keys, old.region).catch(() => null);
  if (renewed && current === old) keep(renewed);
}

/** @param {(why?: string) => void} onChange Told of each sign-in, sign-out and change of region. */
export async function startSessions(onChange) {
  await greet();
  if (!keysAreNeeded) keep(await trade({ id: "anyone", secret: "none" }, lastRegion()));
  await renewIfDue();
  setInterval(renewIfDue, RENEWAL_CHECK_MS);
  notify = onChange;
  notify();
}

/** @param {import("./sigv4.js").Keys} keys @param {string} region */
export async function signIn(keys, region) {
  await greet();
  keep(await trade(keys, region));
  notify();
}

/** @param {string} [why] */
export function signOut(why) {
  current = null;
  tabStorage.clear();
  notify(why);
}

/** @param {string} region */
export function setRegion(region) {
  keep({ ...session(), region });
  notify();
}

/** Sends a signed call. @param {import("./http.js").Call} request @returns {Promise<any>} */
export async function call(request) {
  const { keys, region } = session();
  try {
    return await send(request, { keys, region, nowMs: now() });
  } catch (error) {
    if (error instanceof ApiError && error.isUnauthenticated && current?.keys === keys) {
      signOut(`Your session has ended. ${error.message}`);
    }
    throw error;
  }
}
