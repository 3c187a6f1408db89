// Where a recording's data comes from: trainbot's server, or an excerpt inside the page.

/** @import { Excerpt, Frame, Moment, PackedFile, Range, Source } from "./types.js" */

const PAGE_EVENTS = 300;

/** @param {PackedFile} file */
export async function openSource(file) {
  if (file.error) throw new Error(file.error);
  return file.data ? embedded(await unpack(file.data)) : served(file.name);
}

/**
 * Each request names the recording, since another trainbot may have taken over the address.
 * @param {string} file
 * @returns {Promise<Source>}
 */
async function served(file) {
  let identity = /** @type {{file: string, stamp?: string}} */ ({ file });
  /**
   * @param {string} name
   * @param {object} parameters
   */
  async function ask(name, parameters = {}) {
    const query = new URLSearchParams(Object.entries({ ...identity, ...parameters }).map(([key, value]) => [key, String(value)]));
    const response = await fetch(`api/${name}?${query}`).catch(() => {
      throw new Error("trainbot does not answer; start trainbot view again");
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }
  const overview = await ask("overview");
  identity = { file, stamp: overview.stamp };
  return {
    overview,
    cause: (incident) => ask("cause", { incident }),
    frame: ({ part, tick }) => ask("frame", { part, tick }),
    track: ({ part, tick }) => ask("track", { part, tick }),
    series: (range, train) => ask("series", { ...range, train }),
    events: (filter) => ask("events", filter),
  };
}

/**
 * @param {string} data
 * @returns {Promise<Excerpt>}
 */
function unpack(data) {
  const bytes = Uint8Array.from(atob(data), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/**
 * @param {Range} range
 * @param {Moment} at
 */
const within = (range, at) => at.part === range.part && range.first <= at.tick && at.tick <= range.last;

/**
 * @param {Excerpt} excerpt
 * @returns {Source}
 */
function embedded(excerpt) {
  /** @type {Frame[]} */
  const frames = (excerpt.frames ?? []).map((frame) => ({ ...frame, trains: [] }));
  for (const run of excerpt.trains ?? []) {
    run.states.forEach((state, i) => frames[run.first + i]?.trains.push(state));
  }
  return {
    overview: excerpt.overview,
    cause: async (incident) => excerpt.causes[incident] ?? (excerpt.overview.incidents ?? []).slice(incident, incident + 1)
      .map((seen) => ({ ...seen, notes: ["its cause is not in this page; trainbot view looks for it", ...(seen.notes ?? [])] })),
    frame: async ({ part, tick }) => frames.find((frame) => frame.part === part && frame.tick === tick) ?? null,
    track: async (frame) => (excerpt.tracks[frame.track] ?? []).map((page) => excerpt.pages?.[page] ?? []),
    series: async (range) => frames.filter((frame) => within(range, frame)),
    async events({ tag, train, from = 0, ...range }) {
      let events = (excerpt.events ?? []).filter((event) => event.number >= from && within(range, event) && (!tag || event.tag === tag));
      if (train) {
        events = events.map((event) => ({ ...event, effects: event.effects?.filter((effect) => effect.train === train) }))
          .filter((event) => event.effects?.length);
      }
      return { events: events.slice(0, PAGE_EVENTS), next: events[PAGE_EVENTS]?.number };
    },
  };
}
