// Building elements. Text from a recording only ever becomes a text node.

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * Spells out control characters and direction overrides, as the terminal's reports do.
 * @param {string} text
 */
export function plain(text) {
  return text.replace(/(?!\n)[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/**
 * Replaces an element's children.
 * @template {Element} E
 * @param {E} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat()) {
    if (child instanceof Node) fragment.append(child);
    else if (typeof child === "string" || typeof child === "number") fragment.append(plain(String(child)));
  }
  element.replaceChildren(fragment);
  return element;
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 */
export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, String(value));
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(set(document.createElement(tag), attributes), ...children);
}

/**
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), ...children);
}

/**
 * @template {Element} E
 * @param {string} id
 * @param {new () => E} type
 */
export function find(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no #${id}`);
  return element;
}

/** @param {string} id */
export const box = (id) => find(id, HTMLElement);

/** @param {string} name */
export const icon = (name, tone = "") => svg("svg", { class: `icon ${tone}`, "aria-hidden": true }, svg("use", { href: `#i-${name}` }));

/**
 * @param {string | number} label
 * @param {() => void} action
 * @param {Attributes} attributes
 */
export function button(label, action, attributes = { class: "link" }) {
  const element = html("button", attributes, label);
  element.addEventListener("click", action);
  return element;
}

/**
 * @param {string} kind
 * @param {Child[]} heads
 * @param {Child[]} rows
 */
export function table(kind, heads, rows) {
  const cells = heads.map((head) => (head instanceof HTMLTableCellElement ? head : html("th", { scope: "col" }, head)));
  return html("table", { class: kind }, html("thead", {}, html("tr", {}, cells)), html("tbody", {}, rows));
}

/** The heads of the two columns that compare. */
export const sideHeads = (ours = "Ours") => [["ours", ours], ["server", "Server"]].map(
  ([side, label]) => html("th", { scope: "col", class: side }, html("i", { class: `swatch ${side}` }), label),
);

/**
 * Gives a value, underlined from where it starts to differ from another.
 * @param {string} value
 * @param {string} other
 * @returns {Child[]}
 */
export function markDifference(value, other) {
  let same = 0;
  while (same < value.length && value[same] === other[same]) same++;
  return value === other ? [value] : [value.slice(0, same), html("mark", {}, value.slice(same))];
}

/**
 * Calls move as the pointer is pressed on an element and dragged. x counts from the element's left edge.
 * @param {SVGElement} element
 * @param {(x: number) => void} move
 */
export function onScrub(element, move) {
  /** @param {PointerEvent} event */
  const report = (event) => { move(event.clientX - element.getBoundingClientRect().left); };
  element.addEventListener("pointerdown", (event) => {
    element.setPointerCapture(event.pointerId);
    report(event);
  });
  element.addEventListener("pointermove", (event) => {
    if (element.hasPointerCapture(event.pointerId)) report(event);
  });
}

/**
 * Returns a function that runs a job, one at a time. Calls that come meanwhile make it run once more.
 * @param {() => Promise<void>} job
 * @param {(error: unknown) => void} fail
 */
export function oneAtATime(job, fail) {
  let wanted = 0;
  return () => {
    if (++wanted > 1) return;
    void (async () => {
      for (let served = 0; served !== wanted;) {
        served = wanted;
        await job().catch(fail);
      }
      wanted = 0;
    })();
  };
}
