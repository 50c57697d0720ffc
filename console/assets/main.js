// Shows the sign-in form, or the page that the address names.
import { currentSegments, links } from "./lib/links.js";
import { isSignedIn, startSessions } from "./lib/session.js";
import { costPage } from "./pages/cost.js";
import { overviewPage } from "./pages/overview.js";
import { rejectedPage } from "./pages/rejected.js";
import { signInPage } from "./pages/sign_in.js";
import { sqlPage } from "./pages/sql.js";
import { startPage } from "./pages/start.js";
import { streamsPage } from "./pages/streams.js";
import { tablesPage } from "./pages/tables.js";
import { fill, h } from "./ui/dom.js";
import { linkButton, pageHeader } from "./ui/layout.js";
import { applyTheme, shell } from "./ui/shell.js";
import { failure } from "./ui/states.js";

/**
 * A page takes the rest of the address, and gives null if that means nothing to it. Its signal ends
 * its requests and timers. No page may change anything merely by being opened, since any site can
 * link to it.
 * @typedef {(segments: string[], signal: AbortSignal) => import("./ui/dom.js").Children} Page
 */

/** @type {Map<string, Page>} */
const PAGES = new Map([
  ["", overviewPage],
  ["streams", streamsPage],
  ["tables", tablesPage],
  ["sql", sqlPage],
  ["rejected", rejectedPage],
  ["cost", costPage],
  ["start", startPage],
]);

/** @type {ReturnType<typeof shell> | null} */
let frame = null;
let shownPage = new AbortController();

const notFound = () =>
  pageHeader(
    "No such page",
    "The console has nothing at this address.",
    linkButton(links.overview, "Go to the overview"),
  );

function showPage() {
  shownPage.abort();
  shownPage = new AbortController();
  if (!frame) return;
  const [section = "", ...rest] = currentSegments() ?? ["malformed"];
  frame.markCurrent(section);
  fill(frame.main, PAGES.get(section)?.(rest, shownPage.signal) ?? notFound());
}

/** @param {string} [whySignedOut] */
function showConsole(whySignedOut) {
  frame = isSignedIn() ? shell() : null;
  fill(document.body, frame?.element ?? signInPage(whySignedOut));
  showPage();
  if (!frame) document.querySelector("input")?.focus();
}

addEventListener("hashchange", () => {
  const wasOnTab = Boolean(document.activeElement?.closest(".tabs"));
  showPage();
  /** @type {HTMLElement | null} */
  const tab = wasOnTab ? document.querySelector(".tabs [aria-current]") : null;
  (tab ?? frame?.main)?.focus({ preventScroll: true });
  scrollTo(0, 0);
});

applyTheme();
startSessions(showConsole).catch((error) => {
  fill(document.body, h("main", { class: "sign-in" }, failure(error, "start the console")));
});
