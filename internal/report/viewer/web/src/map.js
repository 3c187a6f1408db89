// The map: its camera, the pointer, and the hashes and notes on top of it.

import { box, fill, find, html, icon, sideHeads, table } from "viewer/dom.js";
import { chosenEntry } from "viewer/entries.js";
import { outline, Painter, readTheme } from "viewer/painter.js";
import { Track } from "viewer/track.js";
import { allTrains, clamp, metres, sides, UNITS_PER_METRE, whyNoWorld } from "viewer/words.js";

/** @import { Actions, Frame, Point, State } from "./types.js" */

const PICK_PIXELS = 14;
const CLOSE_UP_METRES = 140;

export class TrackMap {
  track = new Track([]);
  #canvas = find("map", HTMLCanvasElement);
  #camera = { x: 0, z: 0, scale: 1 };
  #theme = readTheme(this.#canvas);
  /** What the camera keeps in view until the user moves it. @type {"track" | "train" | "nothing"} */
  #keeps = "track";
  #wantsCloseUp = false;
  /** @type {State | undefined} */
  #state;
  /** @type {Painter | undefined} */
  #painter;

  /** @param {Actions} actions */
  constructor(actions) {
    const canvas = this.#canvas;
    let dragged = 0;
    new ResizeObserver(() => { this.#draw(); }).observe(canvas);
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      dragged = 0;
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!canvas.hasPointerCapture(event.pointerId)) {
        this.#showTip([event.offsetX, event.offsetY]);
      } else if ((dragged += Math.hypot(event.movementX, event.movementY)) > 3) {
        this.#camera.x -= event.movementX / this.#camera.scale;
        this.#camera.z += event.movementY / this.#camera.scale;
        this.#keep("nothing");
      }
    });
    canvas.addEventListener("pointerleave", () => { box("map-tip").hidden = true; });
    canvas.addEventListener("click", (event) => {
      const train = dragged <= 3 && this.#trainAt([event.offsetX, event.offsetY]);
      if (train) actions.choose(train.id);
    });
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-clamp(event.deltaY, -120, 120) / 400), [event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2]);
    }, { passive: false });
  }

  /** @param {State} state */
  update(state) {
    this.#state = state;
    showHashes(state.frame);
    const note = fill(box("map-note"), whyNoWorld(state) || (this.track.nodes.size ? "" : "The world has no track at this tick."));
    note.hidden = !note.textContent;
    box("map-key").hidden = box("map-tools").hidden = !this.track.nodes.size;
    this.#draw();
  }

  changeTheme() {
    this.#theme = readTheme(this.#canvas);
    this.#draw();
  }

  /**
   * @param {number} factor
   * @param {Point} fixed the pixel that stays where it is, counted from the middle
   */
  zoom(factor, fixed = [0, 0]) {
    const camera = this.#camera, scale = clamp(camera.scale * factor, 1e-4, 200);
    camera.x += fixed[0] / camera.scale - fixed[0] / scale;
    camera.z -= fixed[1] / camera.scale - fixed[1] / scale;
    camera.scale = scale;
    this.#keep(this.#keeps === "train" ? "train" : "nothing");
  }

  fit() {
    this.#keep("track");
  }

  /** Keeps the chosen train in view, from close up. */
  follow() {
    this.#wantsCloseUp ||= this.#keeps !== "train";
    this.#keeps = "train";
  }

  toggleFollow() {
    if (this.#keeps === "train") this.#keeps = "nothing";
    else this.follow();
    this.#draw();
  }

  /** @param {number} id */
  showNode(id) {
    const node = this.track.nodes.get(id);
    if (!node) return;
    this.#camera = { x: node.at[0], z: node.at[1], scale: this.#canvas.clientWidth / (2 * CLOSE_UP_METRES) };
    this.#keep("nothing");
  }

  /** @param {"track" | "train" | "nothing"} what */
  #keep(what) {
    this.#keeps = what;
    box("map-tip").hidden = true;
    this.#draw();
  }

  /** @param {State} state */
  #aim({ frame, train: id }) {
    const width = this.#canvas.clientWidth, height = this.#canvas.clientHeight, { ours, server } = sides(frame, id), train = ours ?? server;
    const points = train ? outline(train) : [], nose = points[0], tail = points.at(-1);
    if (this.#keeps === "train" && train && nose && tail) {
      const closeUp = Math.min(width, 1.6 * height) / Math.max(CLOSE_UP_METRES, 3 * train.length / UNITS_PER_METRE);
      this.#camera = { x: (nose[0] + tail[0]) / 2, z: (nose[1] + tail[1]) / 2, scale: this.#wantsCloseUp ? closeUp : this.#camera.scale };
      this.#wantsCloseUp = false;
    } else if (this.#keeps === "track" || (this.#keeps === "train" && this.#wantsCloseUp)) {
      const { left, right, low, high } = this.track.bounds;
      const scale = Math.min(Math.max(width - 160, 50) / Math.max(right - left, 40), Math.max(height - 90, 50) / Math.max(high - low, 40));
      this.#camera = { x: (left + right) / 2, z: (low + high) / 2, scale };
    }
  }

  #draw() {
    const canvas = this.#canvas, pen = canvas.getContext("2d"), state = this.#state;
    if (!pen || !state || !canvas.clientHeight) return;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    this.#aim(state);
    canvas.ariaLabel = `${Math.round(canvas.clientWidth / this.#camera.scale)} m of the world from above, with its track and trains`;
    const incident = chosenEntry(state);
    const during = incident?.part === state.part && state.tick > incident.lastGood && state.tick <= (incident.diffTick ?? incident.tick);
    const suspects = during ? [...(incident.diff ?? []).map((d) => d.node), incident.cause?.node] : [];
    this.#painter = new Painter(pen, this.#camera, this.#theme, this.track);
    for (const card of box("map-area").querySelectorAll(".float:not(#map-tip)")) {
      if (card instanceof HTMLElement) this.#painter.keepClear(card);
    }
    this.#painter.paint(state.frame, state.train, new Set(suspects.filter((id) => id !== undefined)));
    box("follow").ariaPressed = String(this.#keeps === "train" && state.train !== "");
  }

  /**
   * @template T
   * @param {T[]} things
   * @param {(thing: T) => Point[]} pointsOf
   * @param {Point} pointer
   */
  #nearest(things, pointsOf, [x, y]) {
    let best, least = PICK_PIXELS;
    for (const thing of things) {
      const points = pointsOf(thing).map((point) => this.#painter?.toScreen(point) ?? point);
      for (const [i, [ax, ay]] of points.entries()) {
        const [bx, by] = points[i + 1] ?? [ax, ay], dx = bx - ax, dy = by - ay;
        const along = clamp(((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy || 1), 0, 1);
        const away = Math.hypot(ax + along * dx - x, ay + along * dy - y);
        if (away < least) [best, least] = [thing, away];
      }
    }
    return best;
  }

  /** @param {Point} pointer */
  #trainAt(pointer) {
    return this.#nearest(allTrains(this.#state?.frame ?? null), outline, pointer);
  }

  /** @param {Point} pointer */
  #showTip(pointer) {
    const tip = box("map-tip"), train = this.#trainAt(pointer), spot = this.#nearest(this.track.spots, (s) => [s.at], pointer);
    this.#canvas.style.cursor = train ? "pointer" : "";
    tip.hidden = !train && !spot;
    if (train) {
      fill(tip, html("code", {}, train.id), html("p", { class: "soft" }, `${Number(train.speed).toFixed(2)} m/s`));
    } else {
      fill(tip, spot?.nodes.slice(0, 6).flatMap((node) => [
        html("p", {}, html("b", {}, `node ${node.id} `), html("span", { class: "soft" }, node.station ? "station, " : "", `at ${node.place}`)),
        ...node.lanes.slice(0, 6).map(([to, length]) => html("p", { class: "mono" }, `→ node ${to}, ${metres(length)}`)),
      ]));
    }
    tip.style.left = `${clamp(pointer[0] + 16, 0, this.#canvas.clientWidth - tip.offsetWidth - 8)}px`;
    tip.style.top = `${clamp(pointer[1] + 16, 0, this.#canvas.clientHeight - tip.offsetHeight - 8)}px`;
  }
}

/** @param {Frame | null} frame */
function showHashes(frame) {
  const { ours, server } = frame?.hashes ?? {};
  if (!frame?.track) {
    fill(box("hashes"));
  } else if (!ours || !server) {
    fill(box("hashes"), html("span", { class: "soft" }, "No hash was compared at this tick"));
  } else if (ours.trains === server.trains && ours.rails === server.rails) {
    fill(box("hashes"), html("p", { class: "good", title: `train hash ${ours.trains}, rail hash ${ours.rails}` }, icon("good"), "Hashes match"));
  } else {
    const rows = /** @type {const} */ (["trains", "rails"]).map((name) => html("tr", {},
      html("th", { scope: "row" }, `${name.slice(0, -1)} hash`), html("td", {}, ours[name]),
      html("td", {}, server[name], ours[name] === server[name] ? "" : html("b", { class: "bad" }, " ≠"))));
    fill(box("hashes"), html("p", { class: "bad" }, icon("bad"), "Hashes differ"), table("", ["", ...sideHeads()], rows));
  }
}
