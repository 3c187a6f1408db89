// The timeline: some ticks in detail and, when those are not all, the whole recording below them.

import { box, fill, find, html, icon, onScrub, set, svg } from "viewer/dom.js";
import { entriesOf } from "viewer/entries.js";
import { headlineOf, markKind } from "viewer/incidents.js";
import { clamp, extent, roundStep, sentence } from "viewer/words.js";

/** @import { Actions, Mark, Range, State } from "./types.js" */

const MARGIN = 28;
const USUAL_TICKS = 600;
const ICON = 16;
/** Where the rows of the detailed timeline start, in pixels. */
const ROW = { marks: 6, band: 26, axis: 48 };
const BAND = 20;

const KEY = [
  ["verified", "Verified"], ["bad", "Bad hash"], ["cause", "Cause"], ["incident", "Incident"], ["known", "Known bug"], ["gap", "Gap"],
  ["snapshot", "Snapshot"], ["client", "Client"], ["disconnect", "Disconnect"], ["reconnect", "Fresh start"], ["late", "Late bundle"],
];

/**
 * Returns the marks of the current part, incidents first.
 * @param {State} state
 * @returns {Mark[]}
 */
export function marksOf(state) {
  const entries = entriesOf(state).sort((a, b) => Number(a.known ?? false) - Number(b.known ?? false));
  const incidents = entries.map((e) => ({ part: e.part, tick: e.tick, kind: markKind(e), text: `${e.kind}: ${headlineOf(e)}` }));
  const origins = entries.flatMap(({ cause, known, part, tick: seen }) => {
    const tick = cause?.tick ?? cause?.ticks?.[0];
    return cause && !known && tick !== undefined && tick !== seen ? [{ part, tick, kind: "cause", text: cause.text }] : [];
  });
  const { part, first, last } = extent(state);
  return [...incidents, ...origins, ...(state.source.overview.marks ?? [])].filter((mark) => mark.part === part && first <= mark.tick && mark.tick <= last);
}

/** Maps the ticks of a range to the width of an element. */
class Scale {
  /**
   * @param {Range} range
   * @param {SVGElement} element
   */
  constructor(range, element) {
    this.range = range;
    this.width = element.getBoundingClientRect().width;
    this.perTick = Math.max(this.width - 2 * MARGIN, 1) / Math.max(range.last - range.first, 1);
  }

  /** @param {number} tick */
  x(tick) { return MARGIN + (clamp(tick, this.range.first, this.range.last) - this.range.first) * this.perTick; }

  /** @param {number} x */
  tick(x) { return clamp(Math.round(this.range.first + (x - MARGIN) / this.perTick), this.range.first, this.range.last); }

  /** @param {Range} r */
  shows(r) { return r.part === this.range.part && r.first <= this.range.last && r.last >= this.range.first; }

  /**
   * @param {{first: number, last: number}} r
   * @param {number} y
   * @param {number} height
   * @param {string} kind
   */
  bar(r, y, height, kind) {
    return svg("rect", { class: kind, x: this.x(r.first) - 1, y, width: this.x(r.last) - this.x(r.first) + 2, height, rx: 1 });
  }
}

export class Timeline {
  #detail = find("timeline", SVGSVGElement);
  #whole = find("whole", SVGSVGElement);
  #playhead = svg("g");
  #window = { part: 0, first: 0, last: 0 };
  /** @type {State | undefined} */
  #state;
  /** @type {State["source"] | undefined} */
  #source;
  /** How many causes were known when the marks were drawn. */
  #causes = 0;

  /** @param {Actions} actions */
  constructor(actions) {
    new ResizeObserver(() => { this.#draw(); }).observe(this.#detail);
    onScrub(this.#detail, (x) => { actions.slide(new Scale(this.#window, this.#detail).tick(x)); });
    onScrub(this.#whole, (x) => { if (this.#state) actions.slide(new Scale(extent(this.#state), this.#whole).tick(x)); });
    this.#detail.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#setWindow(Math.max(20, (this.#window.last - this.#window.first) * (event.deltaY > 0 ? 1.25 : 0.8)));
    }, { passive: false });
  }

  /** @param {State} state */
  update(state) {
    const { part, first, last } = this.#window;
    this.#state = state;
    if (state.source !== this.#source || state.part !== part) {
      this.#source = state.source;
      this.#setWindow(USUAL_TICKS);
    } else if (state.tick < first || state.tick > last) {
      this.#setWindow(last - first);
    } else if (state.causes.size !== this.#causes) {
      this.#draw();
    }
    this.#movePlayhead(state);
  }

  /** @param {number} ticks */
  #setWindow(ticks) {
    if (!this.#state) return;
    const all = extent(this.#state), size = Math.min(Math.round(ticks), all.last - all.first);
    const first = clamp(this.#state.tick - Math.round(size / 2), all.first, all.last - size);
    this.#window = { part: all.part, first, last: first + size };
    this.#draw();
  }

  #draw() {
    const state = this.#state;
    if (!state) return;
    const scale = new Scale(this.#window, this.#detail), all = extent(state), marks = marksOf(state);
    const runs = (state.source.overview.hashes ?? []).filter((run) => run.part === all.part && run.first <= all.last && run.last >= all.first);
    const kinds = new Set([...marks.map((mark) => mark.kind), ...runs.map((run) => (run.bad ? "bad" : "verified"))]);
    fill(box("timeline-key"), KEY.map(([kind = "", label]) => kinds.has(kind) && html("li", {}, icon(kind, kind), label)));
    this.#causes = state.causes.size;
    fill(this.#detail, hatching(), band(state, scale, ROW.band, BAND), hashes(state, scale), axis(scale), markIcons(marks, scale), this.#playhead);
    set(this.#detail, { "aria-valuemin": all.first, "aria-valuemax": all.last });
    this.#whole.toggleAttribute("hidden", all.first === this.#window.first && all.last === this.#window.last);
    const wide = new Scale(all, this.#whole), taken = new Set();
    fill(this.#whole, band(state, wide, 6, 8), wide.bar(this.#window, 2, 16, "window"), marks.map((mark) => {
      const x = Math.round(wide.x(mark.tick) / 3) * 3, tall = mark.kind === "incident" || mark.kind === "gap";
      return !taken.has(x) && taken.add(x) && svg("rect", { class: `hash ${mark.kind}`, x: x - 1, y: tall ? 0 : 7, width: tall ? 3 : 2, height: tall ? 20 : 6 });
    }));
    this.#movePlayhead(state);
  }

  /** @param {State} state */
  #movePlayhead({ tick }) {
    const scale = new Scale(this.#window, this.#detail), x = scale.x(tick), half = String(tick).length * 3.5 + 8;
    const middle = clamp(x, half + 2, scale.width - half - 2);
    set(this.#detail, { "aria-valuenow": tick });
    fill(this.#playhead, svg("line", { class: "now", x1: x, x2: x, y1: ROW.band - 3, y2: ROW.axis + 2 }),
      svg("rect", { class: "flag", x: middle - half, y: ROW.axis + 1, width: 2 * half, height: 17, rx: 4 }),
      svg("text", { class: "on-flag", x: middle, y: ROW.axis + 13.5, "text-anchor": "middle" }, tick));
  }
}

function hatching() {
  return svg("pattern", { id: "hatch", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
    svg("line", { class: "hatch", x1: 3, x2: 3, y1: 0, y2: 6 }));
}

/**
 * Ticks with no state are hatched, and those from the last good hash to the comparison are tinted.
 * @param {State} state
 * @param {Scale} scale
 * @param {number} y
 * @param {number} height
 */
function band({ source: { overview } }, scale, y, height) {
  const doubts = (overview.incidents ?? []).filter((i) => i.kind === "mismatch").map((i) => ({ part: i.part, first: i.lastGood, last: i.diffTick ?? i.tick }));
  return [
    fill(set(scale.bar(scale.range, y, height, ""), { fill: "url(#hatch)" }), svg("title", {}, "No state for these ticks")),
    ...(overview.ranges ?? []).filter((r) => scale.shows(r)).map((r) => scale.bar(r, y, height, "held")),
    ...doubts.filter((r) => scale.shows(r)).map((r) => scale.bar(r, y, height, "diverged")),
  ];
}

/**
 * A verified hash is a stroke and a bad one a cross. Where they are too close to tell apart, they become a low or a tall bar.
 * @param {State} state
 * @param {Scale} scale
 */
function hashes({ source: { overview } }, scale) {
  const shapes = [], middle = ROW.band + BAND / 2;
  for (const run of (overview.hashes ?? []).filter((r) => scale.shows(r))) {
    if (run.first < run.last && run.step * scale.perTick < (run.bad ? 7 : 4)) {
      shapes.push(run.bad ? scale.bar(run, middle - 7, 14, "hash bad") : scale.bar(run, middle - 2, 4, "hash verified"));
      continue;
    }
    const skipped = Math.max(0, Math.ceil((scale.range.first - run.first) / run.step));
    for (let tick = run.first + skipped * run.step; tick <= Math.min(run.last, scale.range.last); tick += run.step) {
      shapes.push(run.bad
        ? svg("use", { class: "bad", href: "#i-bad", x: scale.x(tick) - ICON / 2, y: middle - ICON / 2, width: ICON, height: ICON })
        : scale.bar({ first: tick, last: tick }, middle - 4, 8, "hash verified"));
    }
  }
  return shapes;
}

/** @param {Scale} scale */
function axis(scale) {
  const step = Math.max(1, roundStep(80 / scale.perTick)), shapes = [];
  for (let tick = Math.ceil(scale.range.first / step) * step; tick <= scale.range.last; tick += step) {
    const x = scale.x(tick);
    shapes.push(svg("line", { class: "axis", x1: x, x2: x, y1: ROW.band + BAND, y2: ROW.axis + 3 }), svg("text", { x, y: ROW.axis + 13.5, "text-anchor": "middle" }, tick));
  }
  return shapes;
}

/**
 * Marks that would overlap stand side by side, three at most, each with a line to its tick.
 * @param {Mark[]} marks
 * @param {Scale} scale
 */
function markIcons(marks, scale) {
  /** @type {number[]} */
  const taken = [];
  return marks.filter(({ part, tick }) => scale.shows({ part, first: tick, last: tick })).map((mark) => {
    const at = scale.x(mark.tick), x = [at, at + ICON, at - ICON].find((place) => taken.every((other) => Math.abs(other - place) >= ICON - 1));
    if (x === undefined) return undefined;
    taken.push(x);
    return svg("g", { class: mark.kind, "data-tick": mark.tick }, svg("title", {}, `Tick ${mark.tick}. ${sentence(mark.text)}`),
      svg("line", { stroke: "currentColor", x1: x, x2: at, y1: ROW.marks + ICON - 1, y2: ROW.band }),
      svg("rect", { class: "halo", x: x - ICON / 2, y: ROW.marks - 1, width: ICON, height: ICON }),
      svg("use", { href: `#i-${mark.kind}`, x: x - ICON / 2, y: ROW.marks - 1, width: ICON, height: ICON }));
  });
}
