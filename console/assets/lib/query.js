// Runs SQL through the Athena API.
import { athena } from "./api.js";
import { pause } from "./timing.js";

/** @typedef {{columns: {Name: string, Type: string}[], rows: (string | null)[][], next?: string,
 *   changedRows: number}} ResultPage */

const PAGE_ROWS = 200;
const LONGEST_PAUSE_MS = 1000;

/** The finished execution. Aborting the signal stops the query on the server too.
 * @param {string} sql @param {AbortSignal} signal */
export async function runQuery(sql, signal) {
  const { QueryExecutionId } = await athena("StartQueryExecution", { QueryString: sql });
  for (let ms = 50; !signal.aborted; ms = Math.min(1.5 * ms, LONGEST_PAUSE_MS)) {
    const { QueryExecution } = await athena("GetQueryExecution", { QueryExecutionId });
    const { State, StateChangeReason } = QueryExecution.Status;
    if (State === "FAILED") throw new Error(StateChangeReason);
    if (State === "SUCCEEDED" || State === "CANCELLED") return QueryExecution;
    await pause(ms, signal);
  }
  await athena("StopQueryExecution", { QueryExecutionId });
  // It may have finished first, and a change that was made must not be reported as cancelled.
  return (await athena("GetQueryExecution", { QueryExecutionId })).QueryExecution;
}

/** @param {any} execution @param {string} [token] @returns {Promise<ResultPage>} */
export async function readResults({ QueryExecutionId, SubstatementType }, token) {
  const hasHeader = SubstatementType === "SELECT" && !token;
  const request = { QueryExecutionId, NextToken: token, MaxResults: PAGE_ROWS + Number(hasHeader) };
  const { ResultSet, NextToken, UpdateCount } = await athena("GetQueryResults", request);
  /** @type {{Data: {VarCharValue?: string}[]}[]} */
  const rows = ResultSet.Rows.slice(Number(hasHeader));
  return {
    columns: ResultSet.ResultSetMetadata.ColumnInfo,
    rows: rows.map(({ Data }) => Data.map(({ VarCharValue }) => VarCharValue ?? null)),
    next: NextToken,
    changedRows: UpdateCount,
  };
}
