import { copyButton, segments } from "./controls.js";
import { fill, h } from "./dom.js";
import { card } from "./layout.js";

/** @param {string} title @param {import("../lib/snippets.js").Snippet[]} snippets */
export function snippetCard(title, snippets) {
  const code = h("code");
  const purpose = h("span");
  const show = (/** @type {import("../lib/snippets.js").Snippet} */ snippet) => {
    fill(code, snippet.code);
    fill(purpose, snippet.purpose);
  };
  show(snippets[0]);
  const choices = snippets.map((snippet) => ({ ...snippet, label: snippet.name }));
  return card(
    title,
    [segments(title, choices, show), copyButton(code)],
    h("pre", { class: "snippet", tabindex: 0 }, code),
    h(
      "p",
      { class: "muted" },
      purpose,
      " Keys come from the environment; on the server, ",
      h("code", {}, 'eval "$(calve env)"'),
      " sets the root’s.",
    ),
  );
}
