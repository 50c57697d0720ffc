// SHA-256 (FIPS 180-4) and HMAC (RFC 2104). Browsers have both, but withhold them from pages served
// over plain HTTP beyond localhost, and the console must work there too.

const BLOCK_BYTES = 64;
const ROUNDS = 64;

/** @param {number} count */
function firstPrimes(count) {
  /** @type {number[]} */
  const primes = [];
  for (let n = 2; primes.length < count; n++) {
    if (primes.every((prime) => n % prime !== 0)) primes.push(n);
  }
  return primes;
}

/** The first 32 bits after the point. @param {number} root */
const fractionBits = (root) => (root % 1) * 2 ** 32;

const ROUND_CONSTANTS = Uint32Array.from(firstPrimes(ROUNDS).map(Math.cbrt), fractionBits);
const INITIAL_STATE = Uint32Array.from(firstPrimes(8).map(Math.sqrt), fractionBits);

/** @param {number} word @param {number} by */
const rotate = (word, by) => (word >>> by) | (word << (32 - by));

/** @param {Uint8Array} message */
function pad(message) {
  const padded = new Uint8Array(Math.ceil((message.length + 9) / BLOCK_BYTES) * BLOCK_BYTES);
  padded.set(message);
  padded[message.length] = 0x80;
  const view = new DataView(padded.buffer);
  view.setBigUint64(padded.length - 8, BigInt(message.length * 8));
  return view;
}

/** @param {DataView} message @param {number} offset */
function schedule(message, offset) {
  const words = new Uint32Array(ROUNDS);
  for (let i = 0; i < 16; i++) words[i] = message.getUint32(offset + 4 * i);
  for (let i = 16; i < ROUNDS; i++) {
    const [early, late] = [words[i - 15], words[i - 2]];
    const sigma0 = rotate(early, 7) ^ rotate(early, 18) ^ (early >>> 3);
    const sigma1 = rotate(late, 17) ^ rotate(late, 19) ^ (late >>> 10);
    words[i] = words[i - 16] + sigma0 + words[i - 7] + sigma1;
  }
  return words;
}

/** @param {Uint32Array} state @param {Uint32Array} words */
function compress(state, words) {
  let [a, b, c, d, e, f, g, h] = state;
  for (let i = 0; i < ROUNDS; i++) {
    const choice = (e & f) ^ (~e & g);
    const majority = (a & b) ^ (a & c) ^ (b & c);
    const sum1 = rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25);
    const sum0 = rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22);
    const mixed = h + sum1 + choice + ROUND_CONSTANTS[i] + words[i];
    [h, g, f, e, d, c, b, a] = [g, f, e, (d + mixed) | 0, c, b, a, (mixed + sum0 + majority) | 0];
  }
  [a, b, c, d, e, f, g, h].forEach((word, i) => (state[i] += word));
}

/** @param {string | Uint8Array} data */
const bytesOf = (data) => (typeof data === "string" ? new TextEncoder().encode(data) : data);

/** @param {string | Uint8Array} message @returns {Uint8Array} */
export function sha256(message) {
  const padded = pad(bytesOf(message));
  const state = INITIAL_STATE.slice();
  for (let offset = 0; offset < padded.byteLength; offset += BLOCK_BYTES) {
    compress(state, schedule(padded, offset));
  }
  const digest = new DataView(new ArrayBuffer(32));
  state.forEach((word, i) => digest.setUint32(4 * i, word));
  return new Uint8Array(digest.buffer);
}

/** @param {string | Uint8Array} key @param {string} message */
export function hmac(key, message) {
  const secret = bytesOf(key);
  const block = new Uint8Array(BLOCK_BYTES);
  block.set(secret.length > BLOCK_BYTES ? sha256(secret) : secret);
  const inner = sha256(Uint8Array.of(...block.map((byte) => byte ^ 0x36), ...bytesOf(message)));
  return sha256(Uint8Array.of(...block.map((byte) => byte ^ 0x5c), ...inner));
}

/** @param {Uint8Array} bytes */
export const hex = (bytes) =>
  Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
