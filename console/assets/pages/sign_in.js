import { ApiError } from "../lib/http.js";
import { lastRegion, signIn } from "../lib/session.js";
import { field, form, textInput } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { brand, regionInput } from "../ui/shell.js";
import { act, notice } from "../ui/states.js";

/** Fills in the form when a shell's `export` lines are pasted anywhere in it.
 * @param {ClipboardEvent} event @param {Record<string, HTMLInputElement>} inputs */
function takeExports(event, inputs) {
  const text = event.clipboardData?.getData("text") ?? "";
  for (const [name, input] of Object.entries(inputs)) {
    const found = text.match(new RegExp(`\\b${name}=["']?([^"'\\s]+)`));
    if (!found) continue;
    input.value = found[1];
    event.preventDefault();
  }
}

/** @param {string} [why] The last session's end. */
export function signInPage(why) {
  document.title = "Sign in · Calve";
  const id = textInput({ required: true, autocomplete: "username", pattern: "\\s*[!-~]+\\s*" });
  const secret = textInput({ required: true, type: "password", autocomplete: "current-password" });
  const token = textInput({ type: "password", pattern: "\\s*[!-~]+\\s*" });
  const region = regionInput(lastRegion());
  const button = h("button", { class: "primary" }, "Sign in");
  const outcome = h("div", { class: "stack" }, why && notice("info", "Sign in again", why));

  async function attempt() {
    const keys = { id: id.value.trim(), secret: secret.value.trim(), token: token.value.trim() };
    try {
      return await signIn(keys, region.value);
    } catch (error) {
      // The server's own account of a mismatch is for those who are writing a signer.
      if (!(error instanceof ApiError && error.code.startsWith("InvalidSignature"))) throw error;
      throw new Error("That is not this key’s secret, or a proxy has changed the Host header.");
    }
  }

  const fields = form(
    "card",
    () => act(button, outcome, "sign in", attempt),
    h("h1", {}, "Sign in"),
    field("Access key ID", id),
    field("Secret access key", secret),
    h(
      "details",
      {},
      h("summary", {}, "Region and session token"),
      h(
        "div",
        { class: "stack" },
        field("Region", region),
        field("Session token", token, "For a role’s temporary keys."),
      ),
    ),
    outcome,
    button,
  );
  const inputs = {
    AWS_ACCESS_KEY_ID: id,
    AWS_SECRET_ACCESS_KEY: secret,
    AWS_SESSION_TOKEN: token,
    AWS_REGION: region,
  };
  fields.addEventListener("paste", (event) => takeExports(event, inputs));
  const hint = h(
    "p",
    { class: "muted" },
    h("code", {}, "calve env"),
    " prints the root’s keys, and you can paste all of it here. The secret is not sent or kept.",
  );
  return h("main", { class: "sign-in" }, brand(), fields, hint);
}
