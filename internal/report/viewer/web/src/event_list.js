// A list of events, and the panel that filters them.

import { box, button, fill, find, html, icon, oneAtATime } from "viewer/dom.js";
import { around, clamp, clock, count, shortTag, shortTrain } from "viewer/words.js";

/** @import { Actions, Effect, Filter, GameEvent, Source, State } from "./types.js" */

const SHOWN_EFFECTS = 3;
const LAST_TICK = 2 ** 32 - 1;
/** A list that is near the current tick reaches this many ticks to each side, or as far as this many trains' diffs. */
const NEAR_TICKS = 40, NEAR_EFFECTS = 2000;
/** Such a list is read whole, unless it takes more answers than this. */
const NEAR_ANSWERS = 30;

/**
 * Builds its content when it is first opened.
 * @param {string} label
 * @param {() => Node | Node[]} content
 */
function folded(label, content) {
  const summary = html("summary", {}, label), details = html("details", {}, summary);
  details.addEventListener("toggle", () => fill(details, summary, content()), { once: true });
  return details;
}

export class EventList {
  #element;
  #actions;
  /** @type {{source: Source, filter: Filter, near: boolean, without: string} | undefined} */
  #wanted;
  #key = "";
  #tick = -1;
  #reload;

  /**
   * @param {HTMLElement} element
   * @param {Actions} actions
   */
  constructor(element, actions) {
    this.#element = element;
    this.#actions = actions;
    this.#reload = oneAtATime(async () => {
      const asked = this.#wanted;
      try {
        const rows = await this.#rows(0, asked?.near ? NEAR_ANSWERS : 1);
        fill(element, rows.length ? rows : html("li", { class: "empty" }, "No event matches."));
      } catch (error) {
        fill(element, html("li", { class: "empty" }, "The events could not be fetched."));
        this.#key = "";
        actions.fail(error);
      }
      this.#markTick();
      element.ariaBusy = String(asked !== this.#wanted);
    }, actions.fail);
  }

  /**
   * @param {State} state
   * @param {Filter} filter
   * @param {boolean} near whether the filter's ticks are those around the current one
   * @param {string} without a tag to leave out
   */
  show(state, filter, near, without = "") {
    const key = JSON.stringify([state.file, filter, near, without]), moved = this.#tick !== state.tick;
    this.#tick = state.tick;
    if (key !== this.#key) {
      this.#key = key;
      this.#wanted = { source: state.source, filter, near, without };
      this.#element.ariaBusy = "true";
      this.#reload();
    } else if (moved) {
      this.#markTick();
    }
  }

  /**
   * @param {number} from
   * @param {number} answers how many to read before the user has to ask for more
   * @returns {Promise<HTMLElement[]>}
   */
  async #rows(from, answers = 1) {
    if (!this.#wanted) return [];
    const asked = this.#wanted, { source, filter, without } = asked, { events, next } = await source.events({ ...filter, from });
    /** @type {HTMLElement[]} */
    const rows = events.filter((event) => event.tag !== without).map((event) => this.#row(event, Boolean(filter.train), source.overview.tapped));
    if (next && answers > 1 && asked === this.#wanted) {
      rows.push(...await this.#rows(next, answers - 1));
    } else if (next) {
      const more = html("li", { class: "empty" }, button("Show more", () => {
        fill(more, "Reading…");
        this.#rows(next).then((later) => { more.replaceWith(...later); }, this.#actions.fail);
      }, {}));
      rows.push(more);
    }
    return rows;
  }

  /**
   * @param {GameEvent} event
   * @param {boolean} ofOneTrain
   */
  #row(event, ofOneTrain, tapped = false) {
    const actions = this.#actions, effects = event.effects ?? [], { payload, bytes } = event;
    /** @param {Effect} effect */
    const line = ({ train, node, text }) => html("p", {},
      train !== undefined && !ofOneTrain && button(shortTrain(train), () => { actions.choose(train); }, { class: "link", title: `train ${train}` }),
      node !== undefined && button(`node ${node}`, () => { actions.showNode(node); }), text);
    const direction = { in: "received", out: `sent by the ${tapped ? "client" : "bot"}`, note: "noted by trainbot" }[event.direction];
    return html("li", { class: "event", "data-tick": event.tick },
      button(event.seq === undefined ? event.tick : `${event.tick},${event.seq}`, () => { actions.seek(event.tick); }, { class: "link", title: "Go to this tick" }),
      icon(event.direction, event.direction),
      html("b", { title: `${event.tag}, ${direction}` }, shortTag(event.tag)),
      html("time", {}, event.time && clock(event.time)),
      html("div", {},
        event.text && html("p", { class: effects.length || event.seq !== undefined ? "soft" : "" }, event.text),
        effects.slice(0, SHOWN_EFFECTS).map(line),
        effects.length > SHOWN_EFFECTS && folded(count(effects.length - SHOWN_EFFECTS, "more train"), () => effects.slice(SHOWN_EFFECTS).map(line)),
        payload && folded("Payload", () => html("pre", {}, JSON.stringify(payload, null, 2))),
        bytes && folded("Bytes", () => html("pre", {}, bytes))));
  }

  /** Marks the events of the current tick, and scrolls to them or to the last one before. */
  #markTick() {
    let nearest;
    for (const row of this.#element.querySelectorAll("li")) {
      const tick = Number(row.dataset.tick);
      row.ariaCurrent = String(tick === this.#tick);
      if (tick <= this.#tick && tick !== Number(nearest?.dataset.tick)) nearest = row;
    }
    const list = this.#element, top = (nearest?.offsetTop ?? 0) - list.scrollTop;
    if (top < 0 || top > list.clientHeight - 80) list.scrollTop += top - list.clientHeight / 3;
  }
}

export class EventsPanel {
  #tag = find("event-tag", HTMLSelectElement);
  #train = find("event-train", HTMLSelectElement);
  #first = find("event-first", HTMLInputElement);
  #last = find("event-last", HTMLInputElement);
  #follow = find("event-follow", HTMLInputElement);
  #list;
  #reach = NEAR_TICKS;
  /** @type {State | undefined} */
  #state;

  /** @param {Actions} actions */
  constructor(actions) {
    this.#list = new EventList(box("event-list"), actions);
    for (const input of [this.#tag, this.#train, this.#first, this.#last, this.#follow]) {
      const isTick = input === this.#first || input === this.#last;
      input.addEventListener(isTick ? "input" : "change", () => {
        let ticks = this.#follow.checked && !isTick ? "" : `${readTick(this.#first) ?? ""}:${readTick(this.#last) ?? ""}`;
        // Whoever picks a tag is looking for something rare, wherever it is.
        if (input === this.#tag && this.#tag.value) ticks ||= ":";
        actions.filter({ tag: this.#tag.value, train: this.#train.value, ticks });
      });
    }
  }

  /** @param {State} state */
  update(state) {
    if (state.source !== this.#state?.source) {
      const tags = Object.entries(state.source.overview.tags).sort(([a], [b]) => shortTag(a).localeCompare(shortTag(b)));
      fill(this.#tag, html("option", { value: "" }, "All tags"), tags.map(([tag, n]) => html("option", { value: tag }, `${shortTag(tag)} (${n.toLocaleString("en")})`)));
      fill(this.#train, html("option", { value: "" }, "All trains"), (state.source.overview.trains ?? []).map((id) => html("option", { value: id }, shortTrain(id))));
    }
    this.#state = state;
    const { tag, train, ticks } = state.filter, isNear = ticks === "";
    if (state.frame) this.#reach = clamp(Math.floor(NEAR_EFFECTS / (state.frame.trains.length || 1)), 2, NEAR_TICKS);
    const near = around(state, train ? NEAR_TICKS : this.#reach);
    const [first = "", last = ""] = isNear && state.source.overview.ranges ? [String(near.first), String(near.last)] : ticks.split(":");
    [this.#tag.value, this.#train.value, this.#follow.checked] = [tag, train, isNear];
    for (const [input, value] of /** @type {const} */ ([[this.#first, first], [this.#last, last]])) {
      if (document.activeElement !== input) Object.assign(input, { value, ariaInvalid: "false" });
    }
    this.#list.show(state, { part: state.part, first: Math.min(Number(first), LAST_TICK), last: Math.min(Number(last || LAST_TICK), LAST_TICK), tag, train }, isNear);
  }
}

/**
 * Reads a tick, with or without separators, and marks the field if it holds anything else.
 * @param {HTMLInputElement} input
 */
export function readTick(input) {
  const digits = input.value.replace(/[\s,_]/g, ""), valid = /^\d*$/.test(digits) && Number(digits) < 2 ** 32;
  input.ariaInvalid = String(!valid);
  return valid && digits ? Number(digits) : undefined;
}
