// The incidents as the page lists them: one entry for each mistake, since one desync can have several causes.

/** @import { Address, Entry, Incident, Moment, Overview, State } from "./types.js" */

/**
 * An incident whose causes have not been looked for is one entry.
 * @param {Pick<State, "source" | "causes">} state
 * @returns {Entry[]}
 */
export const entriesOf = ({ source, causes }) => (source.overview.incidents ?? []).flatMap(
  (seen, incident) => (causes.get(incident) ?? [seen]).map((mistake, share) => ({ ...mistake, incident, share })),
);

/**
 * Returns the entry that the banner is about.
 * @param {State} state
 * @returns {Incident | undefined}
 */
export const chosenEntry = ({ source, causes, incident, share }) => causes.get(incident)?.[share] ?? source.overview.incidents?.[incident];

/** @param {Incident} incident */
export const nameOf = ({ cause, kind }) => cause?.rule ?? kind;

/**
 * Returns where an incident opens. A stall is at the tick that never came, so it opens at the last one that did.
 * It is undefined if the page was written without those ticks.
 * @param {Overview} overview
 * @param {Moment} incident
 */
export function openingTick({ ranges, partial }, { part, tick }) {
  const before = ranges?.findLast((r) => r.part === part && r.first <= tick);
  if (partial && (!before || tick > before.last + 1)) return undefined;
  return before ? Math.min(tick, before.last) : ranges?.find((r) => r.part === part)?.first ?? 0;
}

/**
 * Counts the leading parts that two rules share. A rule grows narrower with the evidence, so a run's may not be ours.
 * @param {string} a
 * @param {string} b
 */
function likeness(a, b) {
  const parts = b.split("/"), differsAt = a.split("/").findIndex((part, i) => part !== parts[i]);
  return a === b ? 99 : differsAt < 0 ? a.split("/").length : differsAt;
}

/**
 * Returns the entry that an address names as TICK:RULE, or else the one to open. What it cannot find is added to misses.
 * @param {Address} address
 * @param {State} state with the view of that address
 * @param {(incident: number) => Promise<void>} findCause
 * @param {string[]} misses
 */
export async function pickEntry(address, state, findCause, misses) {
  const { overview } = state.source, [, tick, rule = ""] = /^(\d+)(?::(.*))?$/.exec(address.incident ?? "") ?? [];
  /** @param {Entry} e */
  const isNamed = (e) => e.tick === Number(tick);
  for (const { incident } of entriesOf(state).filter(isNamed)) await findCause(incident);
  /** @param {Entry} e */
  const fit = (e) => 4 * likeness(rule, nameOf(e)) + 2 * Number(e.part === state.part) + Number(e.cause?.train === state.train);
  const [named] = entriesOf(state).filter(isNamed).sort((a, b) => fit(b) - fit(a));
  if (address.incident && (!named || (rule && !likeness(rule, nameOf(named))))) {
    misses.push(`The link names the incident ${address.incident}, which is not found in this recording.`);
  }
  if (named) return named;

  /** @param {Entry} e */
  const distance = (e) => (e.part === state.part ? Math.abs(e.tick - state.tick) : 2 ** 32);
  const nearest = () => entriesOf(state).sort((a, b) => distance(a) - distance(b))[0];
  if (address.tick) return nearest();
  const held = () => entriesOf(state).filter((e) => openingTick(overview, e) !== undefined);
  for (const { incident } of overview.hasKnown ? held() : []) {
    await findCause(incident);
    if (state.causes.get(incident)?.some((e) => !e.known)) break;
  }
  return held().find((e) => !e.known) ?? held()[0] ?? nearest();
}
