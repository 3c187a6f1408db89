// Drawing one picture of the map on a canvas.

import { addCurve, curve, curveAhead, overlap } from "viewer/track.js";
import { clamp, differing, roundStep, shortTrain, sides } from "viewer/words.js";

/** @import { Frame, Point, Train } from "./types.js" */
/** @import { Bounds, Track } from "viewer/track.js" */

/** @typedef {{x: number, z: number, scale: number}} Camera scale is in pixels to the metre */

const COLOURS = /** @type {const} */ (["ink", "soft", "rule", "paper", "back", "grid", "bed", "rail", "other", "station", "ours", "ours-fill", "server", "bad"]);
const MAX_LABELS = 400;
const MAX_NAMED_TRAINS = 40;

/**
 * Reads the style sheet's colours, which depend on the theme.
 * @param {HTMLElement} probe
 */
export function readTheme(probe) {
  const entries = COLOURS.map((name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  });
  const colours = /** @type {Record<typeof COLOURS[number], string>} */ (Object.fromEntries(entries));
  return { ...colours, mono: getComputedStyle(probe).getPropertyValue("--mono") };
}

/**
 * Returns where a train's bogies are, but for those whose track is gone.
 * @param {Train} train
 * @returns {Point[]}
 */
export const outline = (train) => train.bogies.filter((bogie) => bogie.from >= 0).map((bogie) => [bogie.x, bogie.z]);

export class Painter {
  /** @type {Bounds[]} */
  #labels = [];
  #crowded = false;

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Camera} camera
   * @param {ReturnType<typeof readTheme>} theme
   * @param {Track} track
   */
  constructor(pen, camera, theme, track) {
    this.pen = pen;
    this.camera = camera;
    this.theme = theme;
    this.track = track;
    this.width = pen.canvas.clientWidth;
    this.height = pen.canvas.clientHeight;
    const reachX = (this.width / 2 + 60) / camera.scale, reachZ = (this.height / 2 + 60) / camera.scale;
    this.view = { left: camera.x - reachX, right: camera.x + reachX, low: camera.z - reachZ, high: camera.z + reachZ };
    this.carWidth = clamp(3 * camera.scale, 5, 22);
  }

  /**
   * @param {Point} point in metres
   * @returns {Point} in pixels, with north up
   */
  toScreen([x, z]) {
    return [this.width / 2 + (x - this.camera.x) * this.camera.scale, this.height / 2 - (z - this.camera.z) * this.camera.scale];
  }

  /**
   * Keeps labels out from under something that lies on the map.
   * @param {HTMLElement} card
   */
  keepClear({ offsetLeft: left, offsetTop: low, offsetWidth, offsetHeight }) {
    this.#labels.push({ left, right: left + offsetWidth, low, high: low + offsetHeight });
  }

  /** @param {Point} point */
  #inView([x, z]) {
    return overlap(this.view, { left: x, right: x, low: z, high: z });
  }

  /**
   * @param {Frame | null} frame
   * @param {string} chosen
   * @param {Set<number>} suspects the nodes that an incident is about
   */
  paint(frame, chosen, suspects) {
    const { pen, theme } = this, { ours, server } = sides(frame, chosen), differs = differing(frame);
    const trains = (frame?.trains ?? []).filter((train) => outline(train).some((point) => this.#inView(point)));
    this.#crowded = trains.length > MAX_NAMED_TRAINS;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, this.width, this.height);
    pen.lineCap = pen.lineJoin = "round";
    this.#grid();
    const pieces = this.track.pieces.filter((piece) => overlap(piece.bounds, this.view)).map((piece) => piece.path);
    if (this.camera.scale > 0.3) this.#strokeInMetres(pieces, theme.bed, this.carWidth + 2);
    this.#strokeInMetres(pieces, theme.rail, 1.5);
    if (this.camera.scale > 1) this.#strokeInMetres(trains.filter((train) => train !== ours).map((train) => this.#route(train)), theme.other, 2.5, true);
    if (ours) this.#strokeInMetres([this.#route(ours)], theme["ours-fill"], 4, true);
    const spots = this.track.spots.filter((spot) => this.#inView(spot.at));
    this.#nodes(spots, suspects, ours?.target);
    for (const train of trains) if (train !== ours) this.#train(train, theme.other, theme.back);
    for (const train of frame?.server?.trains ?? []) this.#train(train, theme.back, theme.server, true);
    if (server && server === ours) this.#train(server, theme.back, theme.server, true);
    if (ours) this.#train(ours, theme["ours-fill"], theme.ink);

    this.#minimap(frame, ours);
    if (server) this.#nameTrain(server, "server", theme.server, 1);
    if (ours) this.#nameTrain(ours, server ? `ours ${shortTrain(ours.id)}` : shortTrain(ours.id), theme.ours, -1);
    for (const spot of spots) {
      const ids = spot.nodes.map((node) => node.id).filter((id) => suspects.has(id));
      if (ids.length) this.#label(`≠ node ${ids.join(", ")}`, this.toScreen(spot.at), [0, -1], 18, theme.bad, true);
    }
    for (const train of trains) if (train !== ours && differs.has(train.id)) this.#nameTrain(train, `≠ ${shortTrain(train.id)}`, theme.bad, -1);
    for (const train of this.#crowded ? [] : trains) if (train !== ours && !differs.has(train.id)) this.#nameTrain(train, shortTrain(train.id), theme.other, -1);
    for (const spot of spots.length <= MAX_LABELS ? spots : []) {
      const [dx, dz] = spot.nodes[0]?.front ?? [1, 0], size = Math.hypot(dx, dz) || 1, colour = spot.station ? theme.station : theme.soft;
      [1, -1].some((side) => this.#label(spot.label, this.toScreen(spot.at), [side * dz / size, side * dx / size || (dz ? 0 : side)], this.carWidth / 2 + 7, colour, false));
    }
  }

  #grid() {
    const { pen, view } = this, step = roundStep(70 / this.camera.scale);
    pen.beginPath();
    for (let i = 0; i < 200; i++) {
      const [x, y] = this.toScreen([(Math.floor(view.left / step) + i) * step, (Math.floor(view.low / step) + i) * step]);
      pen.rect(Math.round(x), 0, 1, this.height);
      pen.rect(0, Math.round(y), this.width, 1);
    }
    pen.fillStyle = this.theme.grid;
    pen.fill();
    const left = 16, base = this.height - 56, length = step * this.camera.scale;
    this.#stroke(new Path2D(`M${left} ${base - 4}v4h${length}v-4`), this.theme.soft, 1);
    this.#text(step >= 1000 ? `${step / 1000} km` : `${step} m`, [left + length / 2, base - 9], this.theme.soft);
    this.#labels.push({ left, right: left + length, low: base - 18, high: base });
  }

  /**
   * @param {Path2D} path
   * @param {string} colour
   * @param {number} width
   * @param {number[]} dashes
   */
  #stroke(path, colour, width, dashes = []) {
    this.pen.strokeStyle = colour;
    this.pen.lineWidth = width;
    this.pen.setLineDash(dashes);
    this.pen.stroke(path);
  }

  /**
   * @param {Path2D[]} paths
   * @param {string} colour
   * @param {number} pixels
   */
  #strokeInMetres(paths, colour, pixels, dotted = false) {
    const { scale } = this.camera;
    this.pen.save();
    this.pen.translate(...this.toScreen([0, 0]));
    this.pen.scale(scale, -scale);
    for (const path of paths) this.#stroke(path, colour, pixels / scale, dotted ? [0.01 / scale, 2 * pixels / scale] : []);
    this.pen.restore();
  }

  /**
   * A route runs from the nose to the train's target. Each curve starts at its far end, so that the dots stand still.
   * @param {Train} train
   */
  #route(train) {
    const path = new Path2D(), nose = train.bogies[0];
    if (!nose || nose.from < 0 || train.target === undefined) return path;
    const nodes = [nose.from, nose.to, ...(train.route?.slice(1) ?? [])].map((id) => this.track.nodes.get(id));
    nodes.slice(1).forEach((to, i) => {
      const from = nodes[i];
      if (!from || !to || from.at.join() === to.at.join()) return;
      const [a, b, c, d] = i === 0 ? curveAhead(curve(from, to), [nose.x, nose.z]) : curve(from, to);
      addCurve(path, [d, c, b, a]);
    });
    return path;
  }

  /**
   * @param {Track["spots"]} spots
   * @param {Set<number>} suspects
   * @param {number | undefined} target
   */
  #nodes(spots, suspects, target) {
    const { theme } = this, crowded = spots.length > MAX_LABELS, size = crowded ? 2 : clamp(this.carWidth / 2 + 1, 4, 8);
    const plain = new Path2D(), stations = new Path2D();
    /** @type {(path: Path2D, at: Point, radius: number) => Path2D} */
    const ring = (path, [x, y], radius) => {
      path.moveTo(x + radius, y);
      path.arc(x, y, radius, 0, 2 * Math.PI);
      return path;
    };
    for (const spot of spots) {
      const at = this.toScreen(spot.at);
      if (spot.station) stations.roundRect(at[0] - size, at[1] - size, 2 * size, 2 * size, size / 3);
      else if (!crowded) ring(plain, at, size * 0.6);
      if (spot.nodes.some((node) => suspects.has(node.id))) this.#stroke(ring(new Path2D(), at, 14), theme.bad, 2.5);
      else if (spot.nodes.some((node) => node.id === target)) this.#stroke(ring(new Path2D(), at, size + 5), theme["ours-fill"], 2);
    }
    this.pen.fillStyle = theme.paper;
    this.pen.fill(plain);
    this.pen.fill(stations);
    this.#stroke(plain, theme.rail, 1.5);
    this.#stroke(stations, theme.station, crowded ? 1 : 2);
  }

  /**
   * Returns the direction in which a train points, in pixels.
   * @param {Train} train
   * @returns {Point}
   */
  #heading(train) {
    const [nose, next] = outline(train), size = nose && next ? Math.hypot(nose[0] - next[0], nose[1] - next[1]) : 0;
    return nose && next && size ? [(nose[0] - next[0]) / size, (next[1] - nose[1]) / size] : [1, 0];
  }

  /**
   * The server's train is dashed, and stands beside the track, since the two are often a hair apart.
   * @param {Train} train
   * @param {string} fill
   * @param {string} edge
   */
  #train(train, fill, edge, isServer = false) {
    const { pen } = this, points = outline(train).map((point) => this.toScreen(point)), [nose] = points, tail = points.at(-1);
    if (!nose || !tail) return;
    const half = this.carWidth / 2, aside = isServer ? this.carWidth + 5 : 0, [hx, hy] = this.#heading(train);
    /** @type {(at: Point, angle: number, shape: string, dashed: boolean) => void} */
    const draw = (at, angle, shape, dashed) => {
      const path = new Path2D(shape);
      pen.save();
      pen.translate(...at);
      pen.rotate(angle);
      pen.translate(0, aside);
      pen.fillStyle = fill;
      pen.fill(path);
      this.#stroke(path, edge, isServer ? 1.5 : 1, dashed ? [3, 3] : []);
      pen.restore();
    };
    if (train.length / 1024 * this.camera.scale < 14) {
      draw(nose, Math.atan2(hy, hx), fill === this.theme.other ? this.#crowded ? "M4 0L-4 3.5V-3.5z" : "M6 0L-6 5V-5z" : "M8 0L-8 7V-7z", false);
      return;
    }
    points.slice(1).forEach((rear, i) => {
      const front = points[i] ?? rear, length = Math.hypot(front[0] - rear[0], front[1] - rear[1]);
      const gap = Math.min(1.5, length / 12), tip = i === 0 ? Math.min(half * 1.2, length / 2) : 0;
      const shape = `M${gap} ${-half}H${length - gap - tip}L${length - gap} ${tip ? 0 : half}L${length - gap - tip} ${half}H${gap}z`;
      draw(rear, Math.atan2(front[1] - rear[1], front[0] - rear[0]), shape, isServer);
    });
    pen.fillStyle = edge;
    for (const [x, y] of half >= 5 && !isServer ? points : []) {
      pen.beginPath();
      pen.arc(x, y, half / 3.5, 0, 2 * Math.PI);
      pen.fill();
    }
  }

  /**
   * @param {Train} train
   * @param {string} text
   * @param {string} colour
   * @param {number} side 1 for the right, where the server's train is, or -1
   */
  #nameTrain(train, text, colour, side) {
    const points = outline(train), a = points[Math.floor((points.length - 1) / 2)], b = points[Math.ceil((points.length - 1) / 2)];
    if (!a || !b) return;
    const middle = this.toScreen([(a[0] + b[0]) / 2, (a[1] + b[1]) / 2]), [hx, hy] = this.#heading(train);
    const away = side > 0 ? 1.5 * this.carWidth + 13 : this.carWidth / 2 + 8;
    this.#label(text, middle, [-hy * side, hx * side], away, colour, colour !== this.theme.other);
  }

  /**
   * Writes a label some way from a point, unless another is there, and reports whether it did.
   * @param {string} text
   * @param {Point} from
   * @param {Point} direction
   * @param {number} away
   * @param {string} colour
   * @param {boolean} boxed
   */
  #label(text, from, [dx, dy], away, colour, boxed) {
    const halfWidth = text.length * 3.4 + (boxed ? 6 : 2), halfHeight = boxed ? 9 : 7;
    const reach = away + Math.abs(dx) * halfWidth + Math.abs(dy) * halfHeight, x = from[0] + dx * reach, y = from[1] + dy * reach;
    const bounds = { left: x - halfWidth, right: x + halfWidth, low: y - halfHeight, high: y + halfHeight };
    if (this.#labels.length > MAX_LABELS || this.#labels.some((other) => overlap(bounds, other))) return false;
    this.#labels.push(bounds);
    if (boxed) this.#card(bounds, 5, colour);
    this.#text(text, [x, y], colour, boxed);
    return true;
  }

  /**
   * @param {Bounds} bounds in pixels
   * @param {number} radius
   * @param {string} edge
   */
  #card({ left, right, low, high }, radius, edge) {
    const card = new Path2D();
    card.roundRect(left, low, right - left, high - low, radius);
    this.pen.fillStyle = this.theme.paper;
    this.pen.fill(card);
    this.#stroke(card, edge, 1);
    return card;
  }

  /**
   * @param {string} text
   * @param {Point} at
   * @param {string} colour
   */
  #text(text, [x, y], colour, bold = false) {
    Object.assign(this.pen, { font: `${bold ? "bold " : ""}11px ${this.theme.mono}`, textAlign: "center", textBaseline: "middle", fillStyle: colour });
    if (!bold) { // a halo, since the label may lie across a track
      Object.assign(this.pen, { strokeStyle: this.theme.back, lineWidth: 4 });
      this.pen.setLineDash([]);
      this.pen.strokeText(text, x, y + 0.5);
    }
    this.pen.fillText(text, x, y + 0.5);
  }

  /**
   * Shows where the view is on the whole track, if it does not hold all of it.
   * @param {Frame | null} frame
   * @param {Train | undefined} chosen
   */
  #minimap(frame, chosen) {
    const { pen, view, theme } = this, all = this.track.bounds, size = 116;
    if (this.track.nodes.size > 20_000 || (view.left <= all.left && view.right >= all.right && view.low <= all.low && view.high >= all.high)) return;
    const bounds = { left: this.width - size - 12, right: this.width - 12, low: this.height - size - 12, high: this.height - 12 };
    const scale = (size - 16) / Math.max(all.right - all.left, all.high - all.low, 1);
    this.#labels.push(bounds);
    pen.save();
    pen.clip(this.#card(bounds, 8, theme.rule));
    pen.translate(bounds.left + size / 2, bounds.low + size / 2);
    pen.scale(scale, -scale);
    pen.translate(-(all.left + all.right) / 2, -(all.low + all.high) / 2);
    for (const piece of this.track.pieces) this.#stroke(piece.path, theme.rail, 1 / scale);
    const box = new Path2D(), width = Math.max(this.width / this.camera.scale, 8 / scale), height = width * this.height / this.width;
    box.rect(this.camera.x - width / 2, this.camera.z - height / 2, width, height);
    this.#stroke(box, theme.ink, 1 / scale);
    for (const train of frame?.trains ?? []) {
      const [nose] = outline(train), dot = (train === chosen ? 5 : 2) / scale;
      pen.fillStyle = train === chosen ? theme["ours-fill"] : theme.other;
      if (nose) pen.fillRect(nose[0] - dot / 2, nose[1] - dot / 2, dot, dot);
    }
    pen.restore();
  }
}
