// The viewer's state, and what changes it.

import { readAddress, writeAddress } from "viewer/address.js";
import { Controls } from "viewer/controls.js";
import { box, fill, find, html, icon, oneAtATime } from "viewer/dom.js";
import { EventsPanel } from "viewer/event_list.js";
import { showBanner, showIncidents } from "viewer/incidents.js";
import { TrackMap } from "viewer/map.js";
import { openSource } from "viewer/source.js";
import { Timeline } from "viewer/timeline.js";
import { Track } from "viewer/track.js";
import { TrainPanel } from "viewer/train_panel.js";
import { allTrains, clamp, extent, sentence } from "viewer/words.js";

/** @import { Actions, Overview, PackedFile, State } from "./types.js" */

const TABS = ["train", "events", "incident"];

/** @type {PackedFile[]} */
const files = JSON.parse(box("files").textContent);
const fileChooser = find("file", HTMLSelectElement);

/** What is asked for. Its frame lags behind until render has caught up. @type {State | undefined} */
let wanted;
/** A node to show once its track has come. @type {number | undefined} */
let wantedNode;
let shownTrack = "", shownIncident = "", addressTimer = 0;

/** @type {Actions} */
const actions = {
  seek(tick, part = wanted?.part ?? 1) {
    if (!wanted) return;
    const { first, last } = extent({ ...wanted, part });
    change({ part, tick: clamp(tick, first, last) });
  },
  choose(train) {
    if (train) map.follow();
    change({ train, tab: "train" });
  },
  showIncident(number) {
    goToIncident(number).catch(actions.fail);
  },
  showNode(node) {
    map.showNode(node);
  },
  fail(error) {
    controls.pause();
    showNotices(wanted?.source.overview, messageOf(error));
  },
};

const map = new TrackMap(actions), timeline = new Timeline(actions), controls = new Controls(actions, map, () => wanted);
const trainPanel = new TrainPanel(actions), eventsPanel = new EventsPanel(actions);

/** @param {unknown} error */
const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {Partial<State>} changes */
function change(changes) {
  if (!wanted) return;
  wanted = { ...wanted, ...changes };
  document.body.ariaBusy = "true";
  timeline.update(wanted);
  render();
}

const render = oneAtATime(async () => {
  const asked = wanted;
  if (!asked) return;
  const frame = await asked.source.frame(asked), trackName = `${asked.file} ${frame?.track}`;
  const pages = frame && trackName !== shownTrack ? await asked.source.track(frame) : undefined;
  if (wanted?.source !== asked.source) return;
  if (pages) [map.track, shownTrack] = [new Track(pages), trackName];
  const upToDate = wanted === asked;
  // An address may name a train by the start of its id.
  const train = allTrains(frame).find(({ id }) => wanted?.train && id.startsWith(wanted.train))?.id ?? (wanted.train.length === 36 ? wanted.train : "");
  wanted = { ...wanted, frame, train };
  show({ ...wanted, part: asked.part, tick: asked.tick });
  document.body.ariaBusy = String(!upToDate || searching > 0);
}, actions.fail);

/** @param {State} state */
function show(state) {
  const incidentKey = [state.file, state.incident, state.causes.size].join();
  if (incidentKey !== shownIncident) showIncidents(state, actions);
  shownIncident = incidentKey;
  for (const tab of TABS) {
    box(`tab-${tab}`).ariaSelected = String(tab === state.tab);
    box(`${tab}-panel`).hidden = tab !== state.tab;
  }
  controls.update(state);
  map.update(state);
  if (wantedNode !== undefined && state.frame) map.showNode(wantedNode);
  wantedNode = undefined;
  if (state.tab === "train") trainPanel.update(state);
  if (state.tab === "events") eventsPanel.update(state);
  // Browsers ignore a page that changes its address many times a second.
  const write = () => { writeAddress(state, files.length > 1 ? files[state.file]?.name : undefined); };
  if (!addressTimer && !controls.playing) write();
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => {
    addressTimer = 0;
    if (wanted?.source === state.source) write();
  }, 150);
}

let searching = 0;

/**
 * Finds an incident's cause. The frames around it then have the server's side too.
 * @param {State} state
 */
async function findCause({ source, incident, causes }) {
  if (source.overview.incidents?.[incident] && !causes.has(incident)) {
    searching++;
    causes.set(incident, await source.cause(incident).finally(() => searching--));
    if (wanted?.source === source) change({});
  }
  return causes.get(incident);
}

/** @param {number} number */
async function goToIncident(number) {
  const incident = wanted?.source.overview.incidents?.[number];
  if (!wanted || !incident) return;
  /** @param {{train?: string, node?: number} | undefined} subject */
  const focus = (subject) => {
    if (subject?.train) map.follow();
    else wantedNode = subject?.node;
    change({ train: subject?.train ?? "" });
  };
  // A stall is at the tick that never came, so it opens at the last one that did.
  const before = wanted.source.overview.ranges?.findLast((r) => r.part === incident.part && r.first <= incident.tick);
  const tick = Math.min(incident.tick, before?.last ?? incident.tick), first = incident.diff?.[0];
  controls.pause();
  change({ incident: number, part: incident.part, tick, ...(first?.train ? {} : { tab: first ? "incident" : "events" }) });
  focus(first);
  const cause = await findCause(wanted);
  const stillThere = wanted.incident === number && wanted.tick === tick && wanted.train === (first?.train ?? "");
  if (stillThere && (cause?.train ?? cause?.node) !== undefined) focus(cause ?? undefined);
}

/**
 * @param {Overview | undefined} overview
 * @param {string} [failure]
 */
function showNotices(overview, failure) {
  const texts = [failure, overview?.damage && `This file is damaged: ${overview.damage}.`, ...(overview?.warnings ?? [])];
  fill(box("notices"), texts.map((text) => text && html("li", {}, icon("incident"), sentence(text))));
}

/** @param {number} file */
async function open(file) {
  const packed = files[file] ?? { name: "" };
  controls.pause();
  wanted = undefined;
  shownTrack = shownIncident = "";
  map.track = new Track([]);
  map.fit();
  fileChooser.value = String(file);
  document.title = `${packed.name} · trainbot`;
  document.body.ariaBusy = "true";
  const source = await openSource(packed, file).catch((/** @type {unknown} */ error) => {
    showBanner("bad", ["bad", "Cannot open", "this file"], messageOf(error), "");
  });
  if (fileChooser.value !== String(file)) return;
  for (const part of document.querySelectorAll("main, footer")) part.toggleAttribute("hidden", !source);
  const overview = source?.overview;
  showNotices(overview);
  fill(box("about"), [overview?.bot, overview?.url, overview?.time && `${overview.time.slice(0, 19).replace("T", " ")} UTC`].filter(Boolean).join("  ·  "));
  if (source) wanted = { file, source, part: 1, tick: 0, frame: null, train: "", tab: "train", incident: 0, causes: new Map() };
  else document.body.ariaBusy = "false";
}

/** @param {Partial<ReturnType<typeof readAddress>>} address */
async function goTo({ file: name, part = 1, tick, train = "", tab }) {
  const named = files.findIndex((file) => file.name === name);
  const file = named >= 0 ? named : wanted?.file ?? Math.max(0, files.findIndex(({ error }) => !error));
  if (file !== wanted?.file) await open(file);
  if (wanted?.file !== file) return;
  const { incidents = [], ranges = [] } = wanted.source.overview;
  if (tick === undefined && incidents.length) {
    const going = goToIncident(0);
    if (train) actions.choose(train);
    await going;
    return;
  }
  part = clamp(part, 1, ranges.at(-1)?.part ?? 1);
  const distances = incidents.map((i) => (i.part === part ? Math.abs(i.tick - (tick ?? 0)) : 2 ** 32));
  if (train) map.follow();
  actions.seek(tick ?? 0, part);
  change({ train, tab: TABS.find((known) => known === tab) ?? "train", incident: Math.max(0, distances.indexOf(Math.min(...distances))) });
  await findCause(wanted);
}

fill(fileChooser, files.map((file, i) => html("option", { value: i }, file.name))).disabled = files.length === 1;
fileChooser.addEventListener("change", () => {
  fileChooser.blur();
  goTo({ file: files[Number(fileChooser.value)]?.name }).catch(actions.fail);
});
for (const tab of TABS) box(`tab-${tab}`).addEventListener("click", () => { change({ tab }); });

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => { map.changeTheme(); });
box("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  style.colorScheme = (style.colorScheme ? style.colorScheme === "dark" : prefersDark.matches) ? "light" : "dark";
  map.changeTheme();
});

addEventListener("hashchange", () => { goTo(readAddress()).catch(actions.fail); });
goTo(readAddress()).catch(actions.fail);
