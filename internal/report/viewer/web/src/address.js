// The address holds the view, so that a link shows the same, and Back returns to the view before.

import { entriesOf, nameOf } from "viewer/entries.js";
import { extent, TABS } from "viewer/words.js";

/** @import { Address, Gesture, State } from "./types.js" */

/** Browsers refuse a page that changes its address many times a second. */
const PAUSE_MS = 150;

let written = "", timer = 0;
/** @type {Gesture | undefined} */
let lastGesture;

/** @returns {Address} */
export function readAddress() {
  clearTimeout(timer);
  [written, timer, lastGesture] = ["", 0, undefined];
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1) || location.search));
}

function flush() {
  clearTimeout(timer);
  timer = 0;
  history.replaceState(null, "", written);
}

/**
 * A jump is a step in the history, and so is a run of any other gesture.
 * @param {State} state
 * @param {string | undefined} file its name, if the page has several
 * @param {Gesture} [gesture] what the user did, if anything
 */
export function writeAddress(state, file, gesture) {
  const { part, tick, train, tab, filter } = state, entries = entriesOf(state);
  const entry = entries.length > 1 && entries.find((e) => e.incident === state.incident && e.share === state.share);
  const values = Object.entries({
    file, part: part > 1 && String(part), tick: String(tick), train, tab: tab !== "train" && tab,
    incident: entry && `${entry.tick}:${nameOf(entry)}`, tag: filter.tag, of: filter.train, ticks: filter.ticks,
  }).flatMap(([name, value]) => (value ? [[name, value]] : []));
  const address = `#${new URLSearchParams(values)}`.replace(/%3A|%2F/g, decodeURIComponent);
  if (address === written) return;
  const isStep = gesture && (gesture === "jump" || gesture !== lastGesture);
  if (isStep && timer) flush();
  [written, lastGesture] = [address, gesture ?? lastGesture];
  if (isStep) history.pushState(null, "", address);
  else if (!gesture) flush();
  else {
    clearTimeout(timer);
    timer = setTimeout(flush, PAUSE_MS);
  }
}

/**
 * Returns the view that an address asks for. What the recording does not have is left out, and added to misses.
 * @param {Address} address
 * @param {State} state
 * @param {string[]} misses
 */
export function viewOf(address, { source }, misses) {
  const { ranges = [], trains = [], tags } = source.overview;
  /** @type {(name: string, text: string | undefined, first: number, last: number) => number} */
  const number = (name, text, first, last) => {
    const value = /^\d+$/.test(text ?? "") ? Number(text) : first, within = Math.max(first, Math.min(last, value));
    if (text && Number(text) !== within) misses.push(`The link names ${name} ${text}, but there are only ${name}s ${first} to ${last} here.`);
    return within;
  };
  /** @param {string | undefined} start */
  const train = (start) => {
    const found = start ? trains.filter((id) => id.startsWith(start.toLowerCase())) : [];
    if (start && found.length !== 1) misses.push(`The link names train ${start}, but ${found.length || "no"} trains here have such an id.`);
    return (found.length === 1 && found[0]) || "";
  };
  const part = number("part", address.part, 1, ranges.at(-1)?.part ?? 1), { first, last } = extent({ source, part });
  const tag = address.tag && Object.hasOwn(tags, address.tag) ? address.tag : "";
  if (address.tag && !tag) misses.push(`The link names the tag ${address.tag}, but no event here has it.`);
  return {
    part, tick: number("tick", address.tick, first, last), train: train(address.train),
    tab: TABS.find((known) => known === address.tab) ?? "train",
    filter: { tag, train: train(address.of), ticks: /^\d{0,10}:\d{0,10}$/.exec(address.ticks ?? "")?.[0] ?? "" },
  };
}
