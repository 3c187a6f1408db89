// The buttons and keys that move through time and over the map.

import { box, fill, find, html, icon } from "viewer/dom.js";
import { readTick } from "viewer/event_list.js";
import { marksOf } from "viewer/timeline.js";
import { allTrains, clock, extent, TICKS_PER_SECOND } from "viewer/words.js";

/** @import { Actions, State } from "./types.js" */
/** @import { TrackMap } from "viewer/map.js" */

export class Controls {
  playing = false;
  #tick = find("tick", HTMLInputElement);
  #part = find("part", HTMLSelectElement);
  #actions;
  #wanted;
  #animation = 0;

  /**
   * @param {Actions} actions
   * @param {TrackMap} map
   * @param {() => State | undefined} wanted gives the state that is asked for, which may be ahead of the one on show
   */
  constructor(actions, map, wanted) {
    this.#actions = actions;
    this.#wanted = wanted;
    /** @type {[button: string, keys: string[], run: (state: State, shift: boolean) => void][]} */
    const commands = [
      ["play", [" "], (state) => { this.#play(state); }],
      ["step-back", ["ArrowLeft"], (state, shift) => { this.#go(state.tick - (shift ? TICKS_PER_SECOND : 1)); }],
      ["step-on", ["ArrowRight"], (state, shift) => { this.#go(state.tick + (shift ? TICKS_PER_SECOND : 1)); }],
      ["mark-back", ["["], (state) => { this.#go(Math.max(0, ...marksOf(state).map((mark) => mark.tick).filter((tick) => tick < state.tick))); }],
      ["mark-on", ["]"], (state) => { this.#go(Math.min(...marksOf(state).map((mark) => mark.tick).filter((tick) => tick > state.tick))); }],
      ["", ["Home"], () => { this.#go(0); }],
      ["", ["End"], () => { this.#go(Infinity); }],
      ["", ["i", "I"], (state) => { actions.showIncident(state); }],
      ["", ["t", "T"], (state, shift) => { actions.choose(nextTrain(state, shift ? -1 : 1), "browse"); }],
      ["", ["Escape"], () => { actions.choose(""); }],
      ["follow", ["f", "F"], () => { map.toggleFollow(); }],
      ["zoom-in", ["+", "="], () => { map.zoom(1.5); }],
      ["zoom-out", ["-"], () => { map.zoom(1 / 1.5); }],
      ["fit", ["0"], () => { map.fit(); }],
      ["show-keys", ["?"], () => { find("keys", HTMLDialogElement).showModal(); }],
    ];
    for (const [id, keys, run] of commands) {
      /** @param {MouseEvent | KeyboardEvent} event */
      const act = (event) => {
        const state = wanted();
        event.preventDefault();
        if (state) run(state, event.shiftKey);
      };
      if (id) box(id).addEventListener("click", act);
      document.addEventListener("keydown", (event) => {
        if (!keys.includes(event.key) || !isForPage(event)) return;
        if (event.target instanceof HTMLSelectElement) event.target.blur();
        act(event);
      });
    }
    // After a click the keys go on to act on the page. A button that was reached with Tab keeps its focus.
    document.addEventListener("click", ({ detail, target }) => { if (detail && target instanceof Element) /** @type {HTMLElement | null} */ (target.closest("button, summary, [type=checkbox]"))?.blur(); });
    document.addEventListener("keydown", ({ key, target }) => { if (key === "Escape" && target instanceof HTMLInputElement) target.blur(); });
    this.#tick.addEventListener("change", () => {
      const tick = readTick(this.#tick);
      if (tick === undefined) return;
      this.#tick.blur();
      this.pause();
      actions.seek(tick);
    });
    this.#part.addEventListener("change", () => { actions.seek(0, Number(this.#part.value)); });
  }

  /** @param {State} state */
  update({ source, part, tick, frame }) {
    if (document.activeElement !== this.#tick) Object.assign(this.#tick, { value: String(tick), ariaInvalid: "false" });
    const parts = source.overview.ranges?.at(-1)?.part ?? 1;
    if (this.#part.length !== parts) fill(this.#part, Array.from({ length: parts }, (_, i) => html("option", { value: i + 1 }, `Part ${i + 1} of ${parts}`)));
    Object.assign(this.#part, { value: String(part), hidden: parts === 1 });
    fill(box("arrival"), frame?.arrived && `Arrived ${clock(frame.arrived)} UTC`, frame?.sinceLast !== undefined && `, ${frame.sinceLast.toFixed(1)} ms after the last`);
  }

  /** @param {number} tick */
  #go(tick) {
    this.pause();
    this.#actions.slide(tick);
  }

  pause() {
    this.#setPlaying(false);
  }

  /** @param {boolean} playing */
  #setPlaying(playing) {
    this.playing = playing;
    fill(box("play"), icon(playing ? "pause" : "play")).ariaLabel = playing ? "Pause" : "Play";
  }

  /**
   * Play keeps to the clock, and leaves ticks out if they cannot be drawn as fast.
   * @param {State} state
   */
  #play(state) {
    this.#setPlaying(!this.playing);
    this.#actions.slide(this.playing && state.tick >= extent(state).last ? 0 : state.tick);
    let before = performance.now(), due = 0;
    const advance = () => {
      const current = this.#wanted(), now = performance.now();
      if (!this.playing || !current) return;
      due += Math.min(now - before, 500) / 1000 * TICKS_PER_SECOND * Number(find("rate", HTMLSelectElement).value);
      before = now;
      const tick = current.tick + Math.floor(due);
      if (tick >= extent(current).last) this.pause();
      if (due >= 1 || !this.playing) this.#actions.slide(tick);
      due %= 1;
      this.#animation = requestAnimationFrame(advance);
    };
    cancelAnimationFrame(this.#animation);
    this.#animation = requestAnimationFrame(advance);
  }
}

/**
 * Reports whether a key is not meant for the browser, a field, a dialog or the control that has the focus.
 * A list keeps the focus after a choice, and needs only Up, Down and Enter.
 * @param {KeyboardEvent} event
 */
function isForPage(event) {
  const { target, key } = event;
  if (event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph")) || !(target instanceof Element)) return false;
  return !target.closest(key === " " ? "input, dialog, button, summary" : "input:not([type=checkbox]), dialog");
}

/**
 * @param {State} state
 * @param {number} step
 */
function nextTrain({ frame, train }, step) {
  const ids = allTrains(frame).map(({ id }) => id).sort(), at = ids.indexOf(train);
  return ids.at(at < 0 ? Math.min(step, 0) : (at + step) % ids.length) ?? train;
}
