// The viewer's state, and what changes it.

import { readAddress, viewOf, writeAddress } from "viewer/address.js";
import { Controls } from "viewer/controls.js";
import { box, fill, find, html, icon, oneAtATime } from "viewer/dom.js";
import { chosenEntry, openingTick, pickEntry } from "viewer/entries.js";
import { EventsPanel } from "viewer/event_list.js";
import { showBanner, showIncidents } from "viewer/incidents.js";
import { TrackMap } from "viewer/map.js";
import { openSource } from "viewer/source.js";
import { startTheme } from "viewer/theme.js";
import { Timeline } from "viewer/timeline.js";
import { Track } from "viewer/track.js";
import { TrainPanel } from "viewer/train_panel.js";
import { clamp, extent, sentence, TABS } from "viewer/words.js";

/** @import { Actions, Address, Choice, Gesture, Incident, PackedFile, State } from "./types.js" */

/** The causes of this many incidents are looked for unasked, to name them in the list. */
const NAMED_INCIDENTS = 100;

/** @type {PackedFile[]} */
const files = JSON.parse(box("files").textContent);
const fileChooser = find("file", HTMLSelectElement);

/** What is asked for. Its frame lags behind until render has caught up. @type {State | undefined} */
let wanted;
/** A node to show once its track has come. @type {number | undefined} */
let wantedNode;
/** What the last link asked for in vain. @type {string[]} */
let misses = [];
let shownTrack = "", shownChoice = "", shownCauses = 0, searching = 0, links = 0;

/** @type {Actions} */
const actions = {
  seek(tick, part = wanted?.part ?? 1, gesture = "jump") {
    if (!wanted) return;
    const { first, last } = extent({ ...wanted, part });
    change({ part, tick: clamp(tick, first, last) }, gesture);
  },
  slide(tick) {
    actions.seek(tick, undefined, "slide");
  },
  choose(train, gesture = "jump") {
    if (train) map.follow();
    change({ train, tab: "train" }, gesture);
  },
  filter(filter) {
    change({ filter }, "filter");
  },
  showIncident(choice) {
    goToIncident(choice, "jump").catch(actions.fail);
  },
  showNode(node) {
    map.showNode(node);
  },
  fail(error) {
    controls.pause();
    showNotices(messageOf(error));
  },
};

const map = new TrackMap(actions), timeline = new Timeline(actions), controls = new Controls(actions, map, () => wanted);
const trainPanel = new TrainPanel(actions), eventsPanel = new EventsPanel(actions);

/** @param {unknown} error */
const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * @param {Partial<State>} changes
 * @param {Gesture} [gesture] what the user did, if anything
 */
function change(changes, gesture) {
  if (!wanted) return;
  wanted = { ...wanted, ...changes };
  document.body.ariaBusy = "true";
  writeAddress(wanted, files.length > 1 ? files[wanted.file]?.name : undefined, gesture);
  timeline.update(wanted);
  render();
}

/** A tick that cannot be fetched is shown empty, and never with the values of another. */
const render = oneAtATime(async () => {
  const asked = wanted;
  if (!asked) return;
  let frame = null, failure = "";
  try {
    const fetched = await asked.source.frame(asked), trackName = `${asked.file} ${fetched?.track}`;
    const pages = fetched && trackName !== shownTrack ? await asked.source.track(fetched) : undefined;
    if (pages && wanted?.source === asked.source) [map.track, shownTrack] = [new Track(pages), trackName];
    frame = fetched;
  } catch (error) {
    failure = messageOf(error);
    controls.pause();
  }
  if (wanted?.source !== asked.source) return;
  const upToDate = wanted === asked;
  wanted = { ...wanted, frame, failure };
  show({ ...wanted, part: asked.part, tick: asked.tick });
  document.body.ariaBusy = String(!upToDate || searching > 0);
}, actions.fail);

/** @param {State} state */
function show(state) {
  showNotices(state.failure);
  for (const tab of TABS) {
    box(`tab-${tab}`).ariaSelected = String(tab === state.tab);
    box(`${tab}-panel`).hidden = tab !== state.tab;
  }
  const choice = [state.file, state.incident, state.share, state.tab].join(), isNew = choice !== shownChoice;
  if (isNew || state.causes.size !== shownCauses) showIncidents(state, actions);
  if (isNew) document.querySelector(".entries [aria-current=true]")?.scrollIntoView({ block: "nearest" });
  [shownChoice, shownCauses] = [choice, state.causes.size];
  controls.update(state);
  map.update(state);
  if (wantedNode !== undefined && state.frame) map.showNode(wantedNode);
  wantedNode = undefined;
  if (state.tab === "train") trainPanel.update(state);
  if (state.tab === "events") eventsPanel.update(state);
}

/** @param {string} [failure] */
function showNotices(failure) {
  const { damage, warnings = [] } = wanted?.source.overview ?? {};
  const texts = [failure, ...misses, damage && `This file is damaged: ${damage}.`, ...warnings];
  fill(box("notices"), texts.map((text) => text && html("li", {}, icon("incident"), sentence(text))));
}

/**
 * Finds the causes of some incidents, one by one. The frames around them then have the server's side too.
 * @param {State} state
 * @param {number[]} incidents
 */
async function findCauses({ source, causes, file }, incidents) {
  searching++;
  try {
    for (const incident of incidents) {
      if (causes.has(incident) || !source.overview.incidents?.[incident] || fileChooser.value !== String(file)) continue;
      causes.set(incident, await source.cause(incident));
      change({});
    }
  } finally {
    searching--;
    change({});
  }
}

/**
 * Aims the map at what an incident is about, and returns the train and the tab that show it.
 * @param {Incident} incident
 * @param {State} state
 */
function focusOn({ cause, diff = [], kind }, state) {
  if (!state.source.overview.ranges && diff.length) return { train: "", tab: "incident" };
  const subject = (cause?.train ?? cause?.node) === undefined ? diff.find((d) => d.root) ?? diff[0] : cause;
  if (subject?.train) map.follow();
  else wantedNode = subject?.node;
  const tab = subject?.train ? "train" : subject || kind === "mismatch" ? "incident" : "events";
  return { train: subject?.train ?? "", tab: state.tab === "incident" ? state.tab : tab };
}

/**
 * @param {Choice} choice
 * @param {Gesture} [gesture]
 * @param {Partial<State>} asked what a link asks for beside the incident
 */
async function goToIncident({ incident, share }, gesture, asked = {}) {
  const start = wanted, seen = start && chosenEntry({ ...start, incident, share });
  if (!start || !seen) return;
  const tick = openingTick(start.source.overview, seen);
  const view = tick === undefined ? {} : { part: seen.part, tick, ...focusOn(seen, start) };
  controls.pause();
  change({ incident, share, ...view, ...asked }, gesture);
  if (start.causes.has(incident)) return;
  const before = { ...wanted };
  await findCauses(start, [incident]);
  const explained = wanted && chosenEntry(wanted);
  const hasMoved = /** @type {const} */ (["source", "incident", "tick", "train", "tab"]).some((key) => wanted?.[key] !== before[key]);
  if (explained && tick !== undefined && !hasMoved) change({ ...focusOn(explained, start), ...asked });
}

/**
 * @param {number} file
 * @returns {Promise<State | undefined>}
 */
async function open(file) {
  const packed = files[file] ?? { name: "" };
  wanted = undefined;
  shownTrack = shownChoice = "";
  map.track = new Track([]);
  map.fit();
  fileChooser.value = String(file);
  document.title = `${packed.name} · trainbot`;
  for (const part of document.querySelectorAll("main, footer")) part.toggleAttribute("hidden", true);
  fill(box("about"));
  showNotices();
  showBanner("", ["logo", "Opening", ""], "Opening the recording…", "");
  const source = await openSource(packed).catch((/** @type {unknown} */ error) => {
    if (fileChooser.value !== String(file)) return;
    showBanner("bad", ["bad", "Cannot open", "this file"], messageOf(error), "");
    document.body.ariaBusy = "false";
  });
  if (!source) return undefined;
  const filter = { tag: "", train: "", ticks: "" };
  return { file, source, part: 1, tick: 0, frame: null, failure: "", train: "", tab: "train", filter, incident: 0, share: 0, causes: new Map() };
}

/** @param {State} state */
function reveal(state) {
  const { bot, tapped, url, time, ranges } = state.source.overview;
  const about = [tapped ? `${bot}, a game client` : bot, url, time && `${time.slice(0, 19).replace("T", " ")} UTC`];
  fill(box("about"), about.filter(Boolean).join("  ·  "));
  for (const part of document.querySelectorAll(ranges ? "main, footer" : "main")) part.removeAttribute("hidden");
  wanted = state;
}

/** @param {Address} address */
async function goTo(address) {
  const link = ++links, named = files.findIndex((file) => file.name === address.file);
  const file = named >= 0 ? named : wanted?.file ?? Math.max(0, files.findIndex(({ error }) => !error));
  misses = [];
  if (address.file && named < 0) {
    misses.push(`The link names the file ${address.file}, which is not here. This is ${files[file]?.name}.`);
    address = {};
  }
  controls.pause();
  document.body.ariaBusy = "true";
  const opened = file === wanted?.file ? wanted : await open(file);
  if (!opened || link !== links) return;
  wanted = undefined;
  const state = { ...opened, ...viewOf(address, opened, misses) };
  const entry = await pickEntry(address, state, (incident) => findCauses(state, [incident]), misses).catch(actions.fail);
  if (link !== links) return;
  const choice = { incident: entry?.incident ?? 0, share: entry?.share ?? 0 };
  reveal({ ...state, ...choice });
  if (state.train) map.follow();
  if (entry && !address.tick) {
    await goToIncident(choice, undefined, { ...(state.train && { train: state.train }), ...(address.tab && { tab: state.tab }) });
  } else {
    // With no incident, what a client did is the thing to look at.
    const act = address.tick ? undefined : state.source.overview.marks?.find((mark) => mark.kind === "client");
    change(act ? { part: act.part, tick: act.tick } : {});
  }
  await findCauses(state, [choice.incident, ...Array(NAMED_INCIDENTS).keys()]);
}

fill(fileChooser, files.map((file, i) => html("option", { value: i }, file.name))).disabled = files.length === 1;
fileChooser.addEventListener("change", () => {
  history.pushState(null, "", `#${new URLSearchParams({ file: files[Number(fileChooser.value)]?.name ?? "" })}`);
  goTo(readAddress()).catch(actions.fail);
});
for (const tab of TABS) box(`tab-${tab}`).addEventListener("click", () => { change({ tab }, "jump"); });
startTheme(() => { map.changeTheme(); });
addEventListener("hashchange", () => { goTo(readAddress()).catch(actions.fail); });
goTo(readAddress()).catch(actions.fail);
