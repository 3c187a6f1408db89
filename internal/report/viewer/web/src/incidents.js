// The banner that says what went wrong, and the panel with all that is known of each incident.

import { box, button, fill, html, icon, markDifference, sideHeads, table } from "viewer/dom.js";
import { count, sentence } from "viewer/words.js";

/** @import { Actions, Difference, Incident, Overview, State } from "./types.js" */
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
 * Says what differs, for want of a cause.
 * @param {Incident} incident
 */
function symptom({ diff = [], detail }) {
  const [first] = diff;
  if (!first) return detail;
  const fields = diff.filter((d) => subject(d) === subject(first)).map((d) => d.field), others = new Set(diff.map(subject)).size - 1;
  return `${subject(first)} differs from the server's in ${fields.join(", ")}${others ? ` (and ${others} more)` : ""}`;
}

/** @param {Overview} overview */
function bannerWithoutIncident({ verified, ticks, masconMax, damage }) {
  const headline = `No incident in ${count(ticks, "tick")}${damage ? " that could be read" : ""}`;
  if (verified) showBanner(damage ? "warn" : "good", [damage ? "incident" : "good", damage ? "Damaged" : "In sync", "no incident"], headline, `${count(verified, "hash", "hashes")} from the server matched ours.`);
  else showBanner("warn", ["incident", "Unchecked", "no hash"], headline, masconMax ? "No hash from the server was compared with ours." : "Only the order of events was checked.");
}

/**
 * @param {State} state
 * @param {Actions} actions
 */
function banner({ source: { overview }, incident: number, causes }, actions) {
  const incidents = overview.incidents ?? [], incident = incidents[number], cause = causes.get(number);
  if (!incident) {
    bannerWithoutIncident(overview);
    return;
  }
  let headline = symptom(incident), detail = incident.diff ? incident.detail : incident.notes?.join("; ") ?? "";
  if (cause === undefined) detail = "Looking for the cause…";
  else if (cause?.kind === "unknown") detail = `The cause is not known: ${cause.text}`;
  else if (cause) [headline, detail] = [cause.text, `Cause: ${cause.kind.replaceAll("_", " ")}.${cause.evidence ? ` ${sentence(cause.evidence)}.` : ""}`];
  showBanner("bad", [incident.kind === "gap" ? "gap" : "incident", incident.kind, overview.ranges ? `tick ${incident.tick}` : "at the join"], headline, detail, [
    overview.ranges && button("Go to the incident", () => { actions.showIncident(number); }, { id: "to-incident", title: "Key: I" }),
    incidents.length > 1 && button(`Next (${number + 1} of ${incidents.length})`, () => { actions.showIncident((number + 1) % incidents.length); }, { id: "next-incident" }),
  ]);
}

/** @param {[string, Child | Child[]][]} pairs those with no value are left out */
const facts = (pairs) => html("dl", { class: "facts" }, pairs.flatMap(([name, value]) => (value ? [html("dt", {}, name), html("dd", {}, value)] : [])));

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
      html("tr", {}, html("th", { scope: "row" }, d.field),
        html("td", { class: "ours" }, markDifference(d.ours, d.server)), html("td", { class: "server" }, markDifference(d.server, d.ours))),
    ];
  }));
}

/**
 * @param {State} state
 * @param {Actions} actions
 */
function panel({ source: { overview }, incident: number, causes }, actions) {
  const incidents = overview.incidents ?? [], incident = incidents[number], cause = causes.get(number);
  /** @param {number | undefined} tick */
  const link = (tick) => tick !== undefined && overview.ranges && button(`tick ${tick}`, () => { actions.seek(tick, incident?.part); });
  const rows = incidents.map((other, n) => html("tr", { class: n === number ? "differs" : "" },
    html("th", { scope: "row" }, button(other.kind, () => { actions.showIncident(n); })), html("td", {}, other.tick), html("td", {}, other.diff?.length ?? 0)));
  fill(box("incident-panel"),
    incident ? [
      html("h3", {}, "What was seen"),
      facts([
        [sentence(`${incident.kind} `), sentence(incident.detail)], ["Last good", link(incident.lastGood)], ["First bad", link(incident.tick)],
        ["Compared", link(incident.diffTick)], ["Notes", incident.notes?.map((note) => html("p", {}, sentence(note)))],
      ]),
    ] : html("p", { class: "empty" }, "This recording has no incident."),
    cause && [
      html("h3", {}, "Cause"),
      facts([
        [sentence(`${cause.kind.replaceAll("_", " ")} `), sentence(cause.text)],
        ["When", cause.ticks ? [link(cause.ticks[0]), " to ", link(cause.ticks[1])] : link(cause.tick)],
        ["Root field", cause.field], ["Evidence", cause.evidence && sentence(cause.evidence)],
      ]),
    ],
    incident?.diff && [html("h3", {}, `Differences at tick ${incident.diffTick}`), diffTable(incident.diff, actions)],
    rows.length > 1 && [html("h3", {}, "All incidents"), table("", ["Kind", "Tick", "Differences"], rows)],
    html("h3", {}, "Recording"),
    facts([
      ["Server", overview.url], ["Bot", overview.bot], ["Written by", overview.trainbot && `trainbot ${overview.trainbot}`], ["Hash scheme", overview.scheme],
      ["Checked", `${count(overview.ticks, "tick")}, ${count(overview.verified, "hash", "hashes")} verified`],
    ]));
}

/**
 * @param {State} state
 * @param {Actions} actions
 */
export function showIncidents(state, actions) {
  banner(state, actions);
  panel(state, actions);
}
