// The list of trains, and the chosen train's fields, plots, cars and events.

import { box, button, fill, find, html, icon, markDifference, oneAtATime, sideHeads, table } from "viewer/dom.js";
import { chosenEntry } from "viewer/entries.js";
import { EventList } from "viewer/event_list.js";
import { Plot } from "viewer/plot.js";
import { allTrains, around, count, differing, exact, extent, hasState, idIn, metres, shortTrain, sides, whyNoWorld } from "viewer/words.js";

/** @import { Actions, Bogie, Car, Frame, Range, State, Train } from "./types.js" */

const PLOT_TICKS = 200;
const EVENT_TICKS = 100;
const LISTED_TRAINS = 200;
const BUNDLE = "va:event:trainUnitTickDiffBundle";

/** @param {Car} car */
const describeCar = (car) => `${car.type} ${car.weight} kg${car.forward ? "" : ", reversed"}`;

/**
 * The hashed fields, under the names that they have in a diff, with their units.
 * @type {[name: string, unit: string, value: (train: Train) => string][]}
 */
const FIELDS = [
  ["speed", "m/s", (t) => exact(t.speed)],
  ["accumulated_distance", "", (t) => exact(t.accumulated_distance)],
  ["mascon", "", (t) => String(t.mascon)],
  ["distance_to_next", "", (t) => String(t.distance_to_next)],
  ["nodes", "", (t) => t.nodes.join(", ") || "none"],
  ["branch_index", "", (t) => String(t.branch_index)],
  ["length", "", (t) => String(t.length)],
];

export class TrainPanel {
  #actions;
  #plots;
  #events;
  #search = find("train-search", HTMLInputElement);
  #withBundles = find("with-bundles", HTMLInputElement);
  #plotted = "";
  /** The ticks of the plots. They stay until the current tick leaves them, so that a drag cannot move them. @type {Range} */
  #range = { part: 0, first: 0, last: 0 };
  /** The trains that the search finds. @type {string[]} */
  #matches = [];
  /** @type {Frame[]} */
  #series = [];
  #replot;
  /** @type {State | undefined} */
  #state;

  /** @param {Actions} actions */
  constructor(actions) {
    this.#actions = actions;
    this.#events = new EventList(box("train-events"), actions);
    this.#plots = [
      new Plot("Speed", "m/s", (train) => Number(train.speed), actions),
      new Plot("Mascon", "% of its maximum; below 0 it brakes", (train, state) => 100 * train.mascon / state.source.overview.masconMax, actions),
    ];
    fill(box("plots"), this.#plots.map((plot) => plot.element));
    this.#replot = oneAtATime(() => this.#plot(), actions.fail);
    const refresh = () => { if (this.#state) this.update(this.#state); };
    new ResizeObserver(() => { if (this.#state?.tab === "train" && this.#plotted) refresh(); }).observe(box("train-panel"));
    this.#search.addEventListener("input", refresh);
    this.#search.addEventListener("keydown", ({ key }) => {
      const [only, second] = this.#matches;
      if (key !== "Enter" || !only || second) return;
      this.#search.blur();
      actions.choose(only);
    });
    this.#withBundles.addEventListener("change", refresh);
    box("all-trains").addEventListener("click", () => { actions.choose(""); });
    // A row is replaced at each tick, so while playing it would not last for a whole click.
    box("train-list").addEventListener("pointerdown", ({ target, button: pressed }) => {
      const id = target instanceof Element && target.closest("tr")?.dataset.train;
      if (id && pressed === 0) actions.choose(id);
    });
  }

  /** @param {State} state */
  update(state) {
    this.#state = state;
    box("train-chooser").hidden = state.train !== "";
    box("train-detail").hidden = state.train === "";
    if (!state.train) {
      this.#list(state);
      return;
    }
    const { ours, server } = sides(state.frame, state.train), train = ours ?? server;
    fill(box("train-name"), html("b", {}, shortTrain(state.train)), state.train.slice(8));
    fill(box("train-fields"), train && fieldTable(ours, server));
    fill(box("train-cars"), train && carTable(train));
    this.#verdict(state);
    this.#events.show(state, { ...around(state, EVENT_TICKS), train: state.train }, true, this.#withBundles.checked ? "" : BUNDLE);
    const { part, first, last } = this.#range;
    if (state.part !== part || state.tick < first || state.tick > last) this.#range = around(state, PLOT_TICKS);
    const key = JSON.stringify([state.file, state.train, this.#range, state.causes.size, state.failure, box("plots").clientWidth]);
    if (key !== this.#plotted) this.#replot();
    this.#plotted = key;
    for (const plot of this.#plots) plot.showTick(state.tick);
  }

  async #plot() {
    const asked = this.#state;
    if (!asked?.train) return;
    const all = extent(asked), near = this.#range;
    const range = { part: all.part, first: Math.max(all.first, near.first), last: Math.min(all.last, near.last) };
    this.#series = await asked.source.series(range, asked.train).catch((/** @type {unknown} */ error) => {
      this.#actions.fail(error);
      return [];
    });
    const state = this.#state ?? asked;
    for (const plot of this.#plots) plot.draw({ ...asked, tick: state.tick }, range, this.#series);
    if (state.train) this.#verdict(state);
  }

  /** @param {State} state */
  #verdict(state) {
    const { frame, train, tick } = state, { ours, server } = sides(frame, train), pointer = this.#pointer(state);
    const by = frame?.server?.source === "cause" ? "as the cause reproduces it" : "by its snapshot";
    /** @type {(tone: string, text: string, ...more: (Node | string)[]) => void} */
    const say = (tone, text, ...more) => {
      fill(box("train-verdict"), html("p", { class: tone }, tone !== "soft" && icon(tone), html("span", {}, text, ...more)), pointer);
    };
    if (!frame?.track) say("soft", whyNoWorld(state));
    else if (!ours && !server) say("soft", "This train does not exist at this tick.");
    else if (server === null) say("bad", `The server has no such train, ${by}.`);
    else if (!ours) say("bad", `Only the server has this train, ${by}.`);
    else if (server === ours) say("good", `The same on the server, ${by}.`);
    else if (server) say("bad", `Differs from the server, ${by}.`);
    else if (frame.hashes.server && frame.hashes.server.trains === frame.hashes.ours?.trains) say("good", "The server's train hash matches ours.");
    else {
      const known = this.#series.filter((f) => sides(f, train).server !== undefined).map((f) => f.tick).sort((a, b) => Math.abs(a - tick) - Math.abs(b - tick))[0];
      if (known === undefined || pointer) say("soft", "The server's values are not known at this tick.");
      else say("soft", "The server's values are not known here. See ", button(`tick ${known}`, () => { this.#actions.seek(known); }), ".");
    }
  }

  /**
   * An incident opens where it was noticed, but its differences were taken later.
   * @param {State} state
   */
  #pointer(state) {
    const { part = 0, diffTick: tick, lastGood = 0, diff } = chosenEntry(state) ?? {};
    if (tick === undefined || part !== state.part || state.tick < lastGood || state.tick >= tick || !diff?.some((d) => d.train === state.train)) return undefined;
    const link = hasState(state.source.overview, { part, tick }) ? button(`tick ${tick}`, () => { this.#actions.seek(tick); }) : `tick ${tick}`;
    return html("p", { id: "compared", class: "soft" }, html("span", {}, "The terminal and the reports give the values of ", link, "."));
  }

  /** @param {State} state */
  #list(state) {
    const { frame } = state, differs = differing(frame), wanted = idIn(this.#search.value);
    const trains = allTrains(frame).filter((train) => train.id.startsWith(wanted) || train.cars.some((car) => car.id === wanted))
      .sort((a, b) => Number(differs.has(b.id)) - Number(differs.has(a.id)) || (a.id < b.id ? -1 : 1));
    const rows = trains.slice(0, LISTED_TRAINS).map((train) => html("tr", { class: differs.has(train.id) ? "differs" : "", "data-train": train.id },
      html("th", { scope: "row" }, button(shortTrain(train.id), () => { this.#actions.choose(train.id); }, { class: "link", title: `train ${train.id}` })),
      html("td", {}, lane(train.bogies[0])),
      [train.cars.length, train.mascon, Number(train.speed).toFixed(2)].map((value) => html("td", { class: "number" }, value))));
    const heads = ["Train", "Nose on lane", ...["Cars", "Mascon", "Speed, m/s"].map((head) => html("th", { scope: "col", class: "number" }, head))];
    const elsewhere = wanted && !trains.length ? (state.source.overview.trains ?? []).filter((id) => id.startsWith(wanted)) : [];
    this.#matches = [...trains.map((train) => train.id), ...elsewhere];
    const none = whyNoWorld(state) || (wanted ? "No train matches at this tick." : "There are no trains at this tick.");
    fill(box("train-list"), rows.length ? table("choices", heads, rows) : html("p", { class: "empty" }, none),
      elsewhere.slice(0, LISTED_TRAINS).map((id) => html("p", { class: "empty" }, button(`train ${id}`, () => { this.#actions.choose(id); }), " is there at other ticks.")),
      trains.length > rows.length && html("p", { class: "empty" }, `Search to see the other ${count(trains.length - rows.length, "train")}.`));
  }
}

/** @param {Bogie | undefined} bogie */
const lane = (bogie) => (bogie && bogie.from >= 0 ? `${bogie.from}→${bogie.to}` : "no track");

/**
 * @param {string} name
 * @param {string} unit
 * @param {string | undefined} ours
 * @param {string | undefined} server
 */
function fieldRow(name, unit, ours, server) {
  const differs = ours !== undefined && server !== undefined && ours !== server;
  /** @type {(side: string, value?: string, other?: string) => Node} */
  const cell = (side, value, other = "") => html("td", { "data-side": side, class: differs ? side : value === undefined || side === "server" ? "soft" : "" },
    differs ? markDifference(value ?? "", other) : value ?? "–");
  return html("tr", { class: differs ? "differs" : "", "data-field": name },
    html("th", { scope: "row" }, name, unit && html("small", {}, ` (${unit})`)), cell("ours", ours, server), cell("server", server, ours));
}

/**
 * @param {Train | undefined} ours
 * @param {Train | null | undefined} server
 */
function fieldTable(ours, server) {
  const rows = FIELDS.map(([name, unit, value]) => fieldRow(name, unit, ours && value(ours), server ? value(server) : undefined));
  // The ids of cars are long, so they are spelled out only where they differ.
  const [ourCars, serverCars] = [ours, server].map((train) => train?.cars.map((car) => car.id));
  const sameCars = !ourCars || !serverCars || ourCars.join() === serverCars.join();
  const [ourText, serverText] = [ourCars, serverCars].map((ids) => ids && (sameCars ? count(ids.length, "car") : ids.join(", ")));
  rows.push(fieldRow("cars", "", ourText, serverText));
  for (const car of ours?.cars ?? []) {
    const theirs = server?.cars.find(({ id }) => id === car.id);
    if (theirs && describeCar(theirs) !== describeCar(car)) rows.push(fieldRow(`car ${car.id}`, "", describeCar(car), describeCar(theirs)));
  }
  if (ours) {
    const route = ours.target === undefined ? "none" : (ours.route && `to node ${ours.route.join("→")}`) ?? `no way to node ${ours.target}`;
    rows.push(fieldRow("route", "not hashed", route + (ours.dock_pending ? ", to dock" : ""), undefined));
  }
  return table("fields", ["Field", ...sideHeads()], rows);
}

/** @param {Train} train */
function carTable({ cars, bogies }) {
  /** @param {Bogie | undefined} bogie */
  const place = (bogie) => html("td", {}, lane(bogie), bogie && bogie.from >= 0 && html("span", { class: "soft" }, ` ${metres(bogie.offset)}`));
  const rows = cars.map((car, i) => html("tr", {}, html("th", { scope: "row" }, html("code", {}, car.id), ` ${describeCar(car)}`), place(bogies[i]), place(bogies[i + 1])));
  return [html("h3", {}, "Cars"), table("", ["Head first", "Front bogie", "Rear bogie"], rows)];
}
