// Builds elements. A string child is always a text node, so no user's text can become markup.

/** @typedef {Node | string | number | null | undefined | false} Child */
/** @typedef {Child | Child[] | (Child | Child[])[]} Children */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Props */

/** @param {Children[]} children @returns {(Node | string)[]} */
function nodesOf(children) {
  return /** @type {Child[]} */ (children.flat(2))
    .filter((child) => child !== null && child !== undefined && child !== false)
    .map((child) => (child instanceof Node ? child : String(child)));
}

/** @template {Element} E @param {E} element @param {Props} props @param {Children[]} children */
function build(element, props, children) {
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/**
 * A function among the props is a listener: `onclick`. The rest are attributes.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Props} [props] @param {...Children} children
 */
export const h = (tag, props = {}, ...children) =>
  build(document.createElement(tag), props, children);

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag @param {Props} [props] @param {...Children} children
 */
export const svg = (tag, props = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children);

/** Replaces an element's children. @param {Element} parent @param {...Children} children */
export function fill(parent, ...children) {
  parent.replaceChildren();
  build(parent, {}, children);
}

/**
 * Like fill, for what is drawn again at each poll. It leaves what looks the same as it is, so that
 * the focus and a selection survive.
 * @param {Element} parent @param {...Children} children
 */
export function refresh(parent, ...children) {
  const wanted = nodesOf(children).map((node) => (node instanceof Node ? node : new Text(node)));
  wanted.forEach((node, i) => {
    const shown = parent.childNodes[i];
    if (!shown) parent.append(node);
    else if (shown !== node && (node.isConnected || !shown.isEqualNode(node)))
      shown.replaceWith(node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}
