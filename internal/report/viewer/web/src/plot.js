// A plot of one of a train's values over some ticks, ours and the server's.

import { fill, html, onScrub, set, svg } from "viewer/dom.js";
import { clamp, roundStep, sides } from "viewer/words.js";

/** @import { Actions, Frame, Range, State, Train } from "./types.js" */

const LEFT = 52, RIGHT = 20, TOP = 6, BOTTOM = 60;

export class Plot {
  #canvas = svg("svg", { role: "img" });
  #now = svg("line", { class: "now", y1: TOP - 3, y2: BOTTOM });
  #range = { first: 0, last: 0 };
  #value;

  /**
   * @param {string} title
   * @param {string} unit
   * @param {(train: Train, state: State) => number} value
   * @param {Actions} actions
   */
  constructor(title, unit, value, actions) {
    this.#value = value;
    this.element = html("figure", { class: "plot" }, html("h3", {}, title, html("small", {}, unit)), set(this.#canvas, { "aria-label": title }));
    onScrub(this.#canvas, (x) => {
      const { first, last } = this.#range;
      actions.slide(Math.round(first + clamp((x - LEFT) / this.#width(), 0, 1) * (last - first)));
    });
  }

  #width() { return this.#canvas.getBoundingClientRect().width - LEFT - RIGHT; }

  /** @param {number} tick */
  #x(tick, width = this.#width()) { return LEFT + (tick - this.#range.first) / Math.max(this.#range.last - this.#range.first, 1) * width; }

  /**
   * @param {State} state
   * @param {Range} range
   * @param {Frame[]} frames
   */
  draw(state, range, frames) {
    this.#range = range;
    const both = frames.map((frame) => ({ tick: frame.tick, ...sides(frame, state.train) }));
    const [ours = [], server = []] = /** @type {const} */ (["ours", "server"]).map((side) => both
      .map(({ tick, [side]: train }) => ({ tick, value: train ? this.#value(train, state) : NaN }))
      .filter((point) => Number.isFinite(point.value)));
    const values = [0, ...ours.map((point) => point.value), ...server.map((point) => point.value)];
    const step = roundStep(Math.max(Math.max(...values) - Math.min(...values), 1) / 2);
    const low = Math.floor(Math.min(...values) / step) * step, high = Math.max(Math.ceil(Math.max(...values) / step) * step, low + step);
    const width = this.#width();
    /** @param {number} tick */
    const x = (tick) => this.#x(tick, width);
    /** @param {number} value */
    const y = (value) => BOTTOM - (value - low) / (high - low) * (BOTTOM - TOP);
    /** @param {typeof ours} points */
    const line = (points) => points.map((p, i) => `${points[i - 1]?.tick === p.tick - 1 ? "L" : "M"}${x(p.tick)} ${y(p.value)}h0`).join("");

    const shapes = [];
    for (let value = low, n = 0; value <= high && n < 6; value += step, n++) {
      shapes.push(svg("line", { class: "axis", x1: LEFT, x2: LEFT + width, y1: y(value), y2: y(value) }),
        svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, Number(value.toPrecision(4))));
    }
    const tickStep = Math.max(1, roundStep((range.last - range.first) / 5 || 1));
    for (let tick = Math.ceil(range.first / tickStep) * tickStep; tick <= range.last; tick += tickStep) {
      shapes.push(svg("text", { x: x(tick), y: BOTTOM + 15, "text-anchor": "middle" }, tick));
    }
    for (const { part, tick } of state.source.overview.incidents ?? []) {
      if (part === range.part && tick >= range.first && tick <= range.last) shapes.push(svg("line", { class: "at-incident", x1: x(tick), x2: x(tick), y1: TOP - 3, y2: BOTTOM }));
    }
    const ends = server.filter((p, i) => server[i + 1]?.tick !== p.tick + 1);
    fill(this.#canvas, shapes, svg("path", { class: "ours", d: line(ours) }), svg("path", { class: "server", d: line(server) }),
      ends.map((p) => svg("circle", { cx: x(p.tick), cy: y(p.value), r: 3 })), this.#now);
    this.showTick(state.tick);
  }

  /** @param {number} tick */
  showTick(tick) {
    const x = this.#x(tick);
    set(this.#now, { x1: x, x2: x });
  }
}
