// How values are worded and looked up. The names of trains and nodes follow Go's package names.

/** @import { Frame, Moment, Overview, Range, State, Train } from "./types.js" */

export const TICKS_PER_SECOND = 20;
export const UNITS_PER_METRE = 1024;
export const TABS = ["train", "events", "incident"];

/** @param {string} id */
export const shortTrain = (id) => id.slice(0, 8);

/**
 * Gives every digit that tells a float from its neighbours.
 * @param {unknown} value
 */
export const exact = (value) => (Object.is(value, -0) ? "-0" : String(value));

/** @param {number} units */
export const metres = (units) => `${(units / UNITS_PER_METRE).toFixed(3)} m`;

/**
 * @param {number} n
 * @param {string} noun
 */
export const count = (n, noun, nouns = `${noun}s`) => `${n.toLocaleString("en")} ${n === 1 ? noun : nouns}`;

/**
 * Starts a text with a capital, unless its first word is a name, such as a field or a tag.
 * @param {string} text
 */
export const sentence = (text) => text.replace(/^[a-z](?=[a-z'-]*[ ,])/, (c) => c.toUpperCase());

/**
 * Gives the time of day in UTC, to the millisecond.
 * @param {string} time
 */
export const clock = (time) => new Date(time).toISOString().slice(11, 23);

/** @param {string} tag */
export const shortTag = (tag) => tag.replace(/^va:(event:)?(?=.)/, "");

/**
 * Returns the first of 1, 2, 5, 10, 20… that is at least some size.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/**
 * Returns the ticks that a part's timeline covers. An incident may lie just past the last state.
 * @param {Pick<State, "source" | "part">} state
 * @returns {Range}
 */
export function extent({ source: { overview }, part }) {
  const ranges = (overview.ranges ?? []).filter((r) => r.part === part);
  const first = ranges[0]?.first ?? 0, last = ranges.at(-1)?.last ?? 0;
  const past = overview.incidents?.some((i) => i.part === part && i.tick === last + 1);
  return { part, first, last: past ? last + 1 : last };
}

/**
 * @param {Overview} overview
 * @param {Moment} at
 */
export const hasState = ({ ranges = [] }, { part, tick }) => ranges.some((r) => r.part === part && r.first <= tick && tick <= r.last);

/**
 * Says why there is no world to show, or nothing if there is one.
 * @param {State} state
 */
export function whyNoWorld({ source: { overview }, frame, failure, part, tick }) {
  const { ranges, damage, partial, tapped, incidents = [] } = overview;
  if (failure) return `Tick ${tick} could not be fetched.`;
  if (frame) return frame.track ? "" : "Only the order of events was checked, so there is no world to show.";
  if (!ranges && damage) return "The file is damaged before its first state, so there is no world to show.";
  if (!ranges && incidents.some((i) => i.tick > 0)) return "The file holds no state, so there is no world to show.";
  if (!ranges) return `The ${tapped ? "client" : "bot"} never joined, so there is no world to show.`;
  const last = ranges.findLast((r) => r.part === part && r.last < tick)?.last ?? NaN;
  if (partial) return `This page has no state for tick ${tick}.`;
  const inGap = incidents.some((i) => i.kind === "gap" && i.part === part && (i.tick === last || i.tick === last + 1));
  return `There is no state for tick ${tick}${inGap ? ", which lies in a gap: an id before it never came" : ""}.`;
}

/**
 * Finds the id in what was typed or pasted, such as "train d501f50c" or a whole line of a report.
 * @param {string} text
 */
export function idIn(text) {
  const lower = text.toLowerCase();
  return /\b(?:train|car)[\s:="{]+(-?[\da-f][\da-f-]*)\b/.exec(lower)?.[1] ?? lower.replace(/^\s*(train|car)\b|[\s{}"'`,.:;]/g, "");
}

/**
 * Returns a range around a tick that stays the same while the tick moves a little.
 * @param {State} state
 * @param {number} step
 * @returns {Range}
 */
export function around({ part, tick }, step) {
  const middle = Math.round(tick / step) * step;
  return { part, first: Math.max(0, middle - step), last: Math.min(2 ** 32 - 1, middle + step) };
}

/**
 * Returns both sides of a train. server is undefined if it is not known, and null if the server has no such train.
 * @param {Frame | null} frame
 * @param {string} id
 * @returns {{ours: Train | undefined, server: Train | null | undefined}}
 */
export function sides(frame, id) {
  const ours = frame?.trains.find((train) => train.id === id), side = frame?.server;
  if (side?.same.includes(id)) return { ours, server: ours };
  return { ours, server: side?.absent.includes(id) ? null : side?.trains.find((train) => train.id === id) };
}

/**
 * Returns our trains, and those that only the server has.
 * @param {Frame | null} frame
 */
export function allTrains(frame) {
  const ours = new Set(frame?.trains.map((train) => train.id));
  return [...(frame?.trains ?? []), ...(frame?.server?.trains.filter((train) => !ours.has(train.id)) ?? [])];
}

/**
 * Returns the ids of the trains that are known to differ.
 * @param {Frame | null} frame
 */
export const differing = (frame) => new Set([...(frame?.server?.trains.map((train) => train.id) ?? []), ...(frame?.server?.absent ?? [])]);
