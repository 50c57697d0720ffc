// A table's maintenance jobs: how each last went, their settings, and running them now.
import { getJobSettings, getMaintenance, maintain, putJobSettings } from "../lib/api.js";
import { ago, bytes, count } from "../lib/format.js";
import { now } from "../lib/session.js";
import { checkbox, field, form, options } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { badge, card } from "../ui/layout.js";
import { act, failure, loaded, notice } from "../ui/states.js";

/** @typedef {import("../lib/api.js").TableName} TableName */
/** @typedef {{key: string, label: string, min?: number, max?: number, choices?: string[]}} Setting */
/** @typedef {{id: string, title: string, purpose: string, settings: Setting[], caution?: string}} Job */

/** @type {Job[]} */
const JOBS = [
  {
    id: "icebergCompaction",
    title: "Compaction",
    purpose: "Merges small files and applies deletes.",
    settings: [
      { key: "targetFileSizeMB", label: "Target size (MB)", min: 64, max: 512 },
      { key: "strategy", label: "Strategy", choices: ["auto", "binpack", "sort", "z-order"] },
    ],
  },
  {
    id: "icebergSnapshotManagement",
    title: "Snapshot expiry",
    purpose:
      "Forgets old snapshots. Changing a number turns off the thinning of a channel’s table.",
    settings: [
      { key: "minSnapshotsToKeep", label: "Keep at least" },
      { key: "maxSnapshotAgeHours", label: "Keep for (hours)" },
    ],
  },
  {
    id: "icebergUnreferencedFileRemoval",
    title: "File removal",
    purpose: "Removes files that nothing refers to. These settings are the whole table bucket’s.",
    settings: [
      { key: "unreferencedDays", label: "Hide after (days)" },
      { key: "nonCurrentDays", label: "Then delete after (days)" },
    ],
  },
  {
    id: "recordExpiration",
    title: "Record expiration",
    purpose: "Deletes rows once their time is old enough.",
    settings: [{ key: "days", label: "Keep rows for (days)" }],
    caution: "Older rows will be deleted from the table. Go on?",
  },
];

/** @type {Record<string, [string, string]>} */
const OUTCOMES = {
  Successful: ["Successful", "good"],
  Failed: ["Failed", "bad"],
  Not_Yet_Run: ["Not yet run", "plain"],
};

/** "10 files replaced, 5 KiB written". @param {Record<string, any>} outcome */
function figuresOf(outcome) {
  const figures = Object.entries(outcome).filter(([, value]) => typeof value === "number");
  const phrases = figures.map(([key, value]) => {
    const words = key.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
    if (words.startsWith("bytes")) return words.replace("bytes", bytes(value));
    return `${count(value)} ${value === 1 ? words.replace("s ", " ") : words}`;
  });
  return phrases.join(", ") || "nothing to do";
}

/** @param {Record<string, any>} outcome */
function outcomeOf(outcome) {
  const [label, tone] = OUTCOMES[outcome.status] ?? [outcome.status, "plain"];
  const { lastRunTimestamp, failureMessage } = outcome;
  const text =
    lastRunTimestamp && `${ago(lastRunTimestamp, now())}: ${failureMessage ?? figuresOf(outcome)}`;
  return [badge(label, tone), h("span", { class: "muted" }, text)];
}

/** @param {Setting} setting @param {string | number | undefined} value */
function inputFor({ min = 1, max, choices }, value) {
  if (!choices)
    return h("input", { type: "number", min, max, value, required: value !== undefined });
  return h(
    "select",
    {},
    options(
      choices.map((choice) => [choice, choice]),
      String(value),
    ),
  );
}

/** @param {TableName} name @param {Job} job @param {import("../lib/api.js").JobSettings} stored
 * @param {() => unknown} onSaved */
function settingsForm(name, job, stored, onSaved) {
  const saved = { ...stored.settings };
  const enabled = h("input", { type: "checkbox", checked: stored.status === "enabled" });
  const inputs = job.settings.map((setting) => inputFor(setting, saved[setting.key]));
  const button = h("button", {}, "Save");
  const outcome = h("div", { class: "stack" });

  // Only what was changed is sent, because to state a default is not always the same as to leave it.
  async function save() {
    if (job.caution && enabled.checked && !confirm(job.caution)) return null;
    const changes = job.settings.flatMap(({ key, choices }, i) => {
      const { value } = inputs[i];
      return value === String(saved[key] ?? "") ? [] : [[key, choices ? value : Number(value)]];
    });
    const settings = Object.fromEntries(changes);
    await putJobSettings(name, job.id, {
      status: enabled.checked ? "enabled" : "disabled",
      settings,
    });
    Object.assign(saved, settings);
    await onSaved();
    return notice("good", "Saved");
  }

  const fields = job.settings.map(({ label }, i) => field(label, inputs[i]));
  const submit = () => act(button, outcome, "save these settings", save);
  return [form("settings", submit, fields, checkbox("Enabled", enabled), button), outcome];
}

/** @param {TableName} name @param {AbortSignal} signal @param {() => Promise<void>} onRun */
export function maintenanceCard(name, signal, onRun) {
  const outcomes = JOBS.map(() => h("div", { class: "row" }));
  const trouble = h("div", { class: "stack" });
  async function showOutcomes() {
    try {
      const { jobs } = await getMaintenance(name, signal);
      JOBS.forEach(({ id }, i) => fill(outcomes[i], outcomeOf(jobs[id])));
      fill(trouble);
    } catch (error) {
      fill(trouble, failure(error, "see how the jobs went"));
    }
  }
  showOutcomes();

  const report = h("div", { class: "stack" });
  async function run() {
    const { jobs } = await maintain(name);
    await Promise.all([showOutcomes(), onRun()]);
    const failed = JOBS.filter(({ id }) => jobs[id].status === "Failed").map(({ title }) => title);
    return failed.length
      ? notice("bad", `${failed.join(" and ")} failed`)
      : notice("good", "Maintenance has run");
  }
  const button = h("button", { class: "primary" }, "Run now");
  button.addEventListener("click", () => act(button, report, "run maintenance", run));

  const sections = JOBS.map((job, i) =>
    h(
      "section",
      { class: "job", "aria-label": job.title },
      h("div", {}, h("h3", {}, job.title), h("p", { class: "muted" }, job.purpose), outcomes[i]),
      loaded("see these settings", signal, async () =>
        settingsForm(name, job, await getJobSettings(name, job.id, signal), showOutcomes),
      ),
    ),
  );
  return card("Maintenance", button, report, trouble, sections);
}
