// The server's operations that the console uses, and the shapes of their answers.
import { path } from "./http.js";
import { call, session } from "./session.js";

/** @typedef {{bucket: string, namespace: string, table: string}} TableName */
/** @typedef {number | string} Whole A string if it is too large for a number. */

/**
 * @typedef {object} StreamStatus
 * @property {string} name
 * @property {number} [recordsPerSecond]
 * @property {number} [bytesPerSecond]
 * @property {number} [throttledRecords]
 * @property {{records: number[], bytes: number[], throttled: number[]}} [series]
 */

/**
 * @typedef {object} ChannelStatus
 * @property {string} name
 * @property {string} id
 * @property {string} target
 * @property {string} [from] A source that is not a stream of this server.
 * @property {string} [destination]
 * @property {string} [lastCommit]
 * @property {number} lagMs
 * @property {number} freshnessSeconds
 * @property {number} [rowsPerSecond]
 * @property {number} [failedRows]
 * @property {number} [failedDeliveries]
 * @property {Record<string, number>} [unknownKeys]
 * @property {Record<"rows" | "failedRows" | "failedDeliveries" | "lagMs", number[]>} [series]
 */

/**
 * @typedef {TableName & {name: string, modifiedMs: number, rows?: Whole, files?: Whole,
 *   bytes?: Whole, problem?: string}} TableStatus
 */

/**
 * @typedef {object} Pipeline
 * @property {string} name
 * @property {"flowing" | "idle" | "behind" | "stuck" | "starting" | "unattached"} state
 * @property {string} [reason]
 * @property {StreamStatus} [stream]
 * @property {ChannelStatus} [channel]
 * @property {TableStatus} [table]
 */

/**
 * @typedef {object} Status
 * @property {number} nowMs
 * @property {{startMs: number, periodMs: number, points: number}} window
 * @property {boolean} hasFigures Without the right to metrics, no part has rates, sums or series.
 * @property {boolean} truncated
 * @property {Pipeline[]} pipelines
 */

/** @typedef {{data?: string, rawData?: string}} Payload Text, or else base64. */

/**
 * @typedef {Payload & {shardId: string, sequenceNumber: string, arrival: string,
 *   partitionKey: string, bytes: number, unpacked: boolean, truncated: boolean}} StreamRecord
 */

/**
 * @typedef {Payload & {id: string, approximateArrivalTimestamp: number, errorCode: string,
 *   errorMessage: string, field?: string, detail?: string}} Letter
 */

/** @typedef {{id: number, name: string, required: boolean, type: any, doc?: string}} Field */
/** @typedef {{fields: Field[]}} Schema */
/** @typedef {{files: number, rows: Whole, bytes: Whole}} Tally */
/** @typedef {Tally & {fields: {name: string, transform: string, value: string}[]}} Partition */

/**
 * @typedef {object} TableFiles
 * @property {Tally} data
 * @property {Tally} deletes
 * @property {(Tally & {belowBytes?: number})[]} sizes
 * @property {Partition[]} partitions
 * @property {number} partitionCount
 * @property {boolean} hasMorePartitions
 */

/** @typedef {{status: string, settings?: Record<string, string | number>}} JobSettings */

/** @param {TableName} name */
const tableRoute = ({ bucket, namespace, table }) =>
  path`/_calve/v1/tables/${bucket}/${namespace}/${table}`;

/** @param {string} bucket */
const bucketArn = (bucket) =>
  `arn:aws:s3tables:${session().region}:${session().account}:bucket/${bucket}`;

/** @param {number} minutes @param {AbortSignal} signal @returns {Promise<Status>} */
export const getStatus = (minutes, signal) =>
  call({ path: "/_calve/v1/status", query: { minutes }, signal });

/** Each stream, channel or table once. @template {"stream" | "channel" | "table"} Part
 * @param {Part} part @param {Status} status @returns {NonNullable<Pipeline[Part]>[]} */
export function partsOf(part, status) {
  const present = status.pipelines.flatMap((pipeline) => pipeline[part] ?? []);
  const byName = new Map(present.map((each) => [each.name, each]));
  return /** @type {any[]} */ ([...byName.keys()].sort().map((name) => byName.get(name)));
}

/** @param {import("./sigv4.js").Query} query @param {AbortSignal} signal */
export const getCost = (query, signal) => call({ path: "/_calve/v1/cost", query, signal });

/** @param {string} stream @param {AbortSignal} signal @returns {Promise<{records: StreamRecord[]}>} */
export const getLatestRecords = (stream, signal) =>
  call({ path: "/_calve/v1/latest-records", query: { stream }, signal });

/** @param {string} stream @param {string} rows */
export const putRecords = (stream, rows) =>
  call({ path: path`/_calve/v1/streams/${stream}/records`, body: rows });

/** @param {string} channel */
export const flush = (channel) => call({ path: "/_calve/v1/flush", body: { channel } });

/** @param {string} sample @param {AbortSignal} signal
 * @returns {Promise<{schema?: Schema, problem?: string}>} */
export const describeSample = (sample, signal) =>
  call({ path: "/_calve/v1/sample", body: { sample }, signal });

/** @param {{name: string, table?: string, partition?: string, freshnessSeconds: number}} body
 * @returns {Promise<{id: string, name: string, table: string, status: string, reason?: string}>} */
export const createPipeline = (body) => call({ path: "/_calve/v1/pipelines", body });

/** @param {string} channel @param {string | undefined} cursor @param {AbortSignal} signal
 * @returns {Promise<{letters: Letter[], cursor?: string}>} */
export const getLetters = (channel, cursor, signal) =>
  call({ path: path`/_calve/v1/channels/${channel}/dead-letters`, query: { cursor }, signal });

/** @param {string} channel @param {{id: string, data?: string}[]} [letters] By default, all.
 * @returns {Promise<{letters: number, deliveredRows: number, deadLetters: number}>} */
export const replayLetters = (channel, letters) =>
  call({ path: path`/_calve/v1/channels/${channel}/dead-letters/replay`, body: { letters } });

/** Iceberg's table metadata. @param {TableName} name @param {AbortSignal} signal */
export async function getMetadata({ bucket, namespace, table }, signal) {
  const route = path`/iceberg/v1/${bucketArn(bucket)}/namespaces/${namespace}/tables/${table}`;
  return (await call({ service: "s3tables", path: route, signal })).metadata;
}

/** @param {TableName} name @param {AbortSignal} signal
 * @returns {Promise<{schema: Schema, rows: string[]}>} */
export const getRows = (name, signal) => call({ path: `${tableRoute(name)}/rows`, signal });

/** @param {TableName} name @param {AbortSignal} signal @returns {Promise<TableFiles>} */
export const getFiles = (name, signal) => call({ path: `${tableRoute(name)}/files`, signal });

/** @param {TableName} name @param {AbortSignal} signal
 * @returns {Promise<{jobs: Record<string, any>, retention?: any}>} */
export const getMaintenance = (name, signal) =>
  call({ path: `${tableRoute(name)}/maintenance`, signal });

/** @param {TableName} name @returns {Promise<{jobs: Record<string, any>}>} */
export const maintain = (name) => call({ path: `${tableRoute(name)}/maintenance`, body: {} });

/** Where S3 Tables keeps a job's settings. @param {TableName} name @param {string} job */
function settingsRoute({ bucket, namespace, table }, job) {
  return job === "icebergUnreferencedFileRemoval"
    ? path`/buckets/${bucketArn(bucket)}/maintenance`
    : path`/tables/${bucketArn(bucket)}/${namespace}/${table}/maintenance`;
}

/** Record expiration has calls of its own, which know a table only by its ARN.
 * @param {TableName} name @returns {Promise<import("./http.js").Call>} */
async function expirationCall({ bucket, namespace, table }) {
  const query = { tableBucketARN: bucketArn(bucket), namespace, name: table };
  const { tableARN } = await call({ service: "s3tables", path: "/get-table", query });
  return { service: "s3tables", path: "/table-record-expiration", query: { tableArn: tableARN } };
}

/** @param {TableName} name @param {string} job @param {AbortSignal} signal
 * @returns {Promise<JobSettings>} */
export async function getJobSettings(name, job, signal) {
  if (job === "recordExpiration") {
    return (await call({ ...(await expirationCall(name)), signal })).configuration;
  }
  const answer = await call({ service: "s3tables", path: settingsRoute(name, job), signal });
  const { status, settings } = answer.configuration[job];
  return { status, settings: settings[job] };
}

/** @param {TableName} name @param {string} job @param {JobSettings} value */
export async function putJobSettings(name, job, value) {
  if (job === "recordExpiration") {
    return call({ ...(await expirationCall(name)), method: "PUT", body: { value } });
  }
  const body = { value: { status: value.status, settings: { [job]: value.settings } } };
  const route = `${settingsRoute(name, job)}/${job}`;
  return call({ service: "s3tables", method: "PUT", path: route, body });
}

/** @param {string} operation @param {object} body @param {AbortSignal} [signal] */
export function athena(operation, body, signal) {
  const headers = {
    "content-type": "application/x-amz-json-1.1",
    "x-amz-target": `AmazonAthena.${operation}`,
  };
  return call({ service: "athena", path: "/", headers, body, signal });
}
