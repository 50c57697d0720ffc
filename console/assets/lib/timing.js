// Waiting and repeating, for as long as a page is shown.

/** @param {number} ms @param {AbortSignal} signal Ends the wait early. @returns {Promise<void>} */
export function pause(ms, signal) {
  return new Promise((resolve) => {
    const end = () => {
      signal.removeEventListener("abort", end);
      clearTimeout(timer);
      resolve();
    };
    const timer = setTimeout(end, ms);
    signal.addEventListener("abort", end);
  });
}

/**
 * Runs `step` now and then again after each pause, but not while the tab is hidden. It stops once
 * the step returns false.
 * @param {number} ms @param {AbortSignal} signal @param {() => Promise<boolean | void>} step
 */
export async function repeat(ms, signal, step) {
  while (!signal.aborted) {
    if (!document.hidden && (await step()) === false) return;
    await pause(ms, signal);
  }
}

/** Gives out signals of which only the latest is live, so that a slow answer never replaces a
 * newer one. @param {AbortSignal} page */
export function latestOnly(page) {
  let controller = new AbortController();
  page.addEventListener("abort", () => controller.abort());
  return () => {
    controller.abort();
    controller = new AbortController();
    if (page.aborted) controller.abort();
    return controller.signal;
  };
}
