// A list of events, and the panel that filters them.

import { box, button, fill, find, html, icon, oneAtATime } from "viewer/dom.js";
import { around, clock, count, shortTag, shortTrain } from "viewer/words.js";

/** @import { Actions, Effect, Filter, GameEvent, Source, State } from "./types.js" */

const SHOWN_EFFECTS = 3;
const NEAR_TICKS = 40;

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
  /** @type {{source: Source, filter: Filter, keep: (event: GameEvent) => boolean} | undefined} */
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
      const asked = this.#wanted, rows = await this.#rows(0);
      fill(element, rows.length ? rows : html("li", { class: "empty" }, "No event matches."));
      this.#markTick();
      element.ariaBusy = String(asked !== this.#wanted);
    }, actions.fail);
  }

  /**
   * @param {State} state
   * @param {Filter} filter
   * @param {string} without a tag to leave out
   */
  show(state, filter, without = "") {
    const key = JSON.stringify([state.file, filter, without]), moved = this.#tick !== state.tick;
    this.#tick = state.tick;
    if (key !== this.#key) {
      this.#key = key;
      this.#wanted = { source: state.source, filter, keep: (event) => event.tag !== without };
      this.#element.ariaBusy = "true";
      this.#reload();
    } else if (moved) {
      this.#markTick();
    }
  }

  /**
   * @param {number} from
   * @returns {Promise<HTMLElement[]>}
   */
  async #rows(from) {
    if (!this.#wanted) return [];
    const { source, filter, keep } = this.#wanted, { events, next } = await source.events({ ...filter, from });
    const rows = events.filter(keep).map((event) => this.#row(event, Boolean(filter.train)));
    if (next) {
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
  #row(event, ofOneTrain) {
    const actions = this.#actions, effects = event.effects ?? [], { payload, bytes } = event;
    /** @param {Effect} effect */
    const line = ({ train, node, text }) => html("p", {},
      train !== undefined && !ofOneTrain && button(shortTrain(train), () => { actions.choose(train); }, { class: "link", title: `train ${train}` }),
      node !== undefined && button(`node ${node}`, () => { actions.showNode(node); }), text);
    const direction = { in: "received", out: "sent by the bot", note: "noted by the bot" }[event.direction];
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
  /** @type {State | undefined} */
  #state;

  /** @param {Actions} actions */
  constructor(actions) {
    this.#list = new EventList(box("event-list"), actions);
    for (const input of [this.#tag, this.#train, this.#first, this.#last, this.#follow]) {
      input.addEventListener(input === this.#first || input === this.#last ? "input" : "change", () => {
        // Whoever picks a tag is looking for something rare, wherever it is.
        if (input === this.#tag && this.#tag.value && this.#follow.checked) this.#first.value = this.#last.value = "";
        if (input === this.#first || input === this.#last || (input === this.#tag && this.#tag.value)) this.#follow.checked = false;
        if (this.#state) this.update(this.#state);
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
    if (this.#follow.checked) {
      const { first, last } = around(state, NEAR_TICKS);
      [this.#first.value, this.#last.value] = state.source.overview.ranges ? [String(first), String(last)] : ["", ""];
    }
    const first = readTick(this.#first) ?? 0, last = readTick(this.#last) ?? 2 ** 32 - 1;
    this.#list.show(state, { part: state.part, first, last, tag: this.#tag.value, train: this.#train.value });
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
