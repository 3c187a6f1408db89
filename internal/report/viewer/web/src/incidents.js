// The banner that says what went wrong, and the panel with all that is known of each incident.

import { box, button, fill, html, icon, markDifference, sideHeads, table } from "viewer/dom.js";
import { chosenEntry, entriesOf, nameOf, openingTick } from "viewer/entries.js";
import { count, exact, hasState, sentence, shortTrain } from "viewer/words.js";

/** @import { Actions, Cause, Difference, Entry, Example, Incident, Overview, State } from "./types.js" */
/** @import { Child } from "viewer/dom.js" */

/**
 * @param {string} tone
 * @param {string[]} badge its icon, its word, and the line below that
 * @param {string} headline
 * @param {string} detail
 * @param {Child[]} buttons
 */
export function showBanner(tone, [symbol = "", word, where], headline, detail, buttons = []) {
  box("banner").dataset.tone = tone;
  fill(box("banner"),
    html("div", { class: "badge" }, icon(symbol), html("b", {}, word), html("span", {}, where)),
    html("div", { class: "story" }, html("p", { class: "headline" }, sentence(headline)), html("p", { class: "soft" }, sentence(detail))),
    html("div", { class: "actions" }, buttons));
}

/** @param {Difference} d */
const subject = (d) => (d.train ? `train ${d.train}` : `node ${d.node}`);

/**
 * Gives the cause if it is known, and else what differs. A guess is never the headline.
 * @param {Incident} incident
 */
export function headlineOf({ diff = [], detail, cause }) {
  const [first] = diff;
  if (cause?.rule) return cause.text;
  if (!first) return detail;
  const fields = diff.filter((d) => subject(d) === subject(first)).map((d) => d.field), others = new Set(diff.map(subject)).size - 1;
  return `${subject(first)} differs from the server's in ${fields.join(", ")}${others ? ` (and ${others} more)` : ""}`;
}

/** @param {Incident} incident */
function detailOf({ diff, detail, notes = [], cause }) {
  if (!cause) return [diff && detail, ...notes].filter(Boolean).join("; ");
  return [
    cause.rule ? `Rule ${cause.rule}.` : `The cause is not known: ${cause.text}.`,
    cause.guess && `Only a guess: ${cause.guess}.`,
    cause.when ? `When: ${cause.when}.` : cause.evidence && `${sentence(cause.evidence)}.`,
  ].filter(Boolean).join(" ");
}

/** @param {Overview} overview */
function bannerWithoutIncident({ verified, ticks, masconMax, damage, client = [] }) {
  const headline = `No incident in ${count(ticks, "tick")}${damage ? " that could be read" : ""}`;
  const act = client[0] ? ` ${client[0]}.` : "";
  if (verified) showBanner(damage ? "warn" : "good", [damage ? "incident" : "good", damage ? "Damaged" : "In sync", "no incident"], headline, `${count(verified, "hash", "hashes")} from the server matched ours.${act}`);
  else showBanner("warn", ["incident", "Unchecked", "no hash"], headline, (masconMax || damage ? "No hash from the server was compared with ours." : "Only the order of events was checked.") + act);
}

/**
 * @param {State} state
 * @param {Actions} actions
 */
function banner(state, actions) {
  const { overview } = state.source, incident = chosenEntry(state);
  if (!incident) {
    bannerWithoutIncident(overview);
    return;
  }
  // Next stays among the known bugs, or among the others.
  const alike = entriesOf(state).filter((e) => e.known === incident.known), at = alike.findIndex((e) => isChosen(e, state));
  const next = alike[(at + 1) % alike.length], isHeld = openingTick(overview, incident) !== undefined;
  const where = overview.ranges || incident.tick ? `tick ${incident.tick}${isHeld ? "" : ", not in this page"}` : "at the join";
  const badge = [markKind(incident), incident.known ? `known ${incident.kind}` : incident.kind, where];
  showBanner(incident.known ? "known" : "bad", badge, headlineOf(incident), state.causes.has(state.incident) ? detailOf(incident) : "Looking for the cause…", [
    overview.ranges && isHeld && button("Go to the incident", () => { actions.showIncident(state); }, { id: "to-incident", title: "Key: I" }),
    next && alike.length > 1 && button(`Next (${at + 1} of ${alike.length})`, () => { actions.showIncident(next); }, { id: "next-incident" }),
  ]);
}

/** @param {Incident} incident */
export const markKind = ({ known, kind }) => (known ? "known" : kind === "gap" ? "gap" : "incident");

/**
 * @param {Entry} entry
 * @param {State} state
 */
const isChosen = (entry, state) => entry.incident === state.incident && entry.share === state.share;

/** @param {[string, Child | Child[]][]} pairs those with no value are left out */
const facts = (pairs) => html("dl", { class: "facts" }, pairs.flatMap(([name, value]) => (value ? [html("dt", {}, name), html("dd", {}, value)] : [])));

/** @param {Difference} d */
const differenceRow = (d) => html("tr", { class: d.root ? "differs" : "" }, html("th", { scope: "row" }, d.field, d.root && html("small", {}, " root")),
  html("td", { class: "ours" }, markDifference(d.ours, d.server)), html("td", { class: "server" }, markDifference(d.server, d.ours)));

/**
 * @param {Difference[]} diff
 * @param {Actions} actions
 */
function diffTable(diff, actions) {
  return table("fields", ["Field", ...sideHeads()], diff.flatMap((d, i) => {
    const before = diff[i - 1];
    const show = () => { if (d.train) actions.choose(d.train); else actions.showNode(d.node ?? -1); };
    return [
      (!before || subject(before) !== subject(d)) && html("tr", {}, html("th", { colspan: 3 }, button(subject(d), show, { class: "link mono" }))),
      differenceRow(d),
    ];
  }));
}

/** @typedef {(tick: number | undefined) => Child} TickLink */

/**
 * @param {Cause} cause
 * @param {TickLink} link
 */
function causeSection(cause, link) {
  /** @param {string | undefined} text */
  const told = (text) => text && sentence(text);
  return html("section", { id: "cause" }, html("h3", {}, "Cause"), facts([
    [sentence(`${cause.kind.replaceAll("_", " ")} `), sentence(cause.text)],
    ["Rule", cause.rule && html("code", {}, cause.rule)], ["Root field", cause.field],
    ["First shows at", cause.ticks ? ["some tick from ", link(cause.ticks[0]), " to ", link(cause.ticks[1])] : link(cause.tick)],
    ["When", told(cause.when)], ["Only a guess", cause.guess && html("i", {}, sentence(cause.guess))],
    ["Evidence", told(cause.evidence)], ["Next", told(cause.next)],
  ]));
}

/**
 * The lists of cars and nodes are long, so they are shown only where they differ.
 * @param {Example} example
 * @param {Difference[]} after
 * @param {TickLink} link
 */
function exampleSection({ train, before, diff, tick }, after, link) {
  /** @param {Record<string, unknown>} values */
  const scalars = (values) => Object.entries(values).filter(([, value]) => typeof value !== "object");
  /** @type {(name: string, value: string) => Child} */
  const row = (name, value) => html("tr", {}, html("th", { scope: "row" }, name), html("td", {}, value));
  const steps = diff.map(({ tick: at, ...said }) => row(`tick ${at}`, scalars(said).map((pair) => pair.join(" ")).join(", ") || "no change"));
  return html("section", { id: "example" }, html("h3", {}, "Counter-example", html("small", {}, `train ${shortTrain(train)}`)),
    table("fields", ["Before", ""], before ? scalars(before).map(([name, value]) => row(name, exact(value))) : [row("train", "none")]),
    steps.length > 0 && table("fields", ["Diffs", ""], steps),
    table("fields", [html("span", {}, "After the step of ", link(tick)), ...sideHeads("Game")], after.map(differenceRow)));
}

/**
 * @param {string} id
 * @param {string} title
 * @param {Entry[]} entries
 * @param {State} state
 * @param {Actions} actions
 */
function entryList(id, title, entries, state, actions) {
  const items = entries.map((entry) => html("li", { "aria-current": isChosen(entry, state) },
    icon(markKind(entry), markKind(entry)), button(`tick ${entry.tick}`, () => { actions.showIncident(entry); }), html("code", {}, nameOf(entry))));
  return items.length > 0 && html("section", { id }, html("h3", {}, title), html("ol", { class: "entries" }, items));
}

/**
 * @param {State} state
 * @param {Actions} actions
 */
function panel(state, actions) {
  const { overview } = state.source, incident = chosenEntry(state), cause = incident?.cause, entries = entriesOf(state);
  /** @type {TickLink} */
  const link = (tick) => {
    if (tick === undefined || !incident) return undefined;
    return hasState(overview, { part: incident.part, tick }) ? button(`tick ${tick}`, () => { actions.seek(tick, incident.part); }) : `tick ${tick}`;
  };
  const scrolled = [...box("incident-panel").querySelectorAll(".entries")].map((list) => list.scrollTop);
  fill(box("incident-panel"),
    entries.length > 1 && [
      entryList("all-incidents", "Incidents", entries.filter((e) => !e.known), state, actions),
      entryList("known-bugs", "Known bugs", entries.filter((e) => e.known), state, actions),
    ],
    cause && causeSection(cause, link),
    cause?.example && exampleSection(cause.example, incident?.example ?? [], link),
    incident ? [
      html("h3", {}, "What was seen"),
      facts([
        [sentence(`${incident.kind} `), sentence(incident.detail)],
        ["Last good", incident.tick > 0 && link(incident.lastGood)], ["First bad", incident.tick > 0 && link(incident.tick)],
        ["Compared", link(incident.diffTick)], ["Notes", incident.notes?.map((note) => html("p", {}, sentence(note)))],
      ]),
    ] : html("p", { class: "empty" }, `${overview.damage ? "What could be read of this" : "This"} recording has no incident.`),
    incident?.diff && [html("h3", {}, `Differences at tick ${incident.diffTick}`), diffTable(incident.diff, actions)],
    overview.client && html("section", { id: "client" }, html("h3", {}, "What the client did"), overview.client.map((act) => html("p", {}, `${act}.`))),
    html("h3", {}, "Recording"),
    facts([
      ["Server", overview.url], [overview.tapped ? "Game client" : "Bot", overview.bot],
      ["Written by", overview.trainbot && `trainbot ${overview.trainbot}`], ["Hash scheme", overview.scheme],
      ["Checked", `${count(overview.ticks, "tick")}, ${count(overview.verified, "hash", "hashes")} verified`],
    ]));
  box("incident-panel").querySelectorAll(".entries").forEach((list, i) => { list.scrollTop = scrolled[i] ?? 0; });
}

/**
 * @param {State} state
 * @param {Actions} actions
 */
export function showIncidents(state, actions) {
  banner(state, actions);
  panel(state, actions);
}
