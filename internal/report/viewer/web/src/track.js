// The rail graph as shapes, in metres.

/** @import { Point, TrackNode } from "./types.js" */

/** @typedef {{left: number, right: number, low: number, high: number}} Bounds */
/** @typedef {{at: Point, nodes: TrackNode[], label: string, station: boolean}} Spot the nodes at one point */

/**
 * @param {Point[]} points
 * @returns {Bounds}
 */
function boundsOf(points) {
  const b = { left: Infinity, right: -Infinity, low: Infinity, high: -Infinity };
  for (const [x, z] of points) {
    b.left = Math.min(b.left, x);
    b.right = Math.max(b.right, x);
    b.low = Math.min(b.low, z);
    b.high = Math.max(b.high, z);
  }
  return points.length ? b : { left: 0, right: 0, low: 0, high: 0 };
}

/**
 * @param {Bounds} a
 * @param {Bounds} b
 */
export const overlap = (a, b) => a.left <= b.right && b.left <= a.right && a.low <= b.high && b.low <= a.high;

/**
 * The control points of a lane's curve, which is the one that Go places bogies on. A lane that is gone is straight.
 * @param {TrackNode} from
 * @param {TrackNode} to
 * @returns {[Point, Point, Point, Point]}
 */
export function curve(from, to) {
  const [leaving, arriving] = from.handles[from.lanes.findIndex(([id]) => id === to.id)] ?? [from.at, to.at];
  return [from.at, leaving, arriving, to.at];
}

/**
 * @param {Path2D} path
 * @param {[Point, Point, Point, Point]} points
 */
export function addCurve(path, [a, b, c, d]) {
  path.moveTo(...a);
  path.bezierCurveTo(...b, ...c, ...d);
}

/**
 * Returns the part of a curve that is ahead of a point on it.
 * @param {[Point, Point, Point, Point]} points
 * @param {Point} point
 */
export function curveAhead(points, point) {
  /** @type {(p: Point, q: Point, t: number) => Point} */
  const mix = (p, q, t) => [p[0] + (q[0] - p[0]) * t, p[1] + (q[1] - p[1]) * t];
  const [a, b, c, d] = points;
  let best = points, least = Infinity;
  for (let t = 0; t <= 1; t += 1 / 128) {
    const bc = mix(b, c, t), cd = mix(c, d, t), bcd = mix(bc, cd, t), start = mix(mix(mix(a, b, t), bc, t), bcd, t);
    const away = Math.hypot(start[0] - point[0], start[1] - point[1]);
    if (away < least) [least, best] = [away, [start, bcd, cd, d]];
  }
  return best;
}

export class Track {
  /** @param {TrackNode[][]} pages */
  constructor(pages) {
    const all = pages.flat();
    this.nodes = new Map(all.map((node) => [node.id, node]));
    this.bounds = boundsOf(all.map((node) => node.at));
    /** Pieces that are out of view need not be drawn. */
    this.pieces = pages.map((page) => this.#piece(page));
    /** @type {Map<string, Spot>} */
    const spots = new Map();
    for (const node of all) {
      const key = node.at.join(), spot = spots.get(key) ?? { at: node.at, nodes: [], label: "", station: false };
      spot.nodes.push(node);
      if (spot.nodes.length <= 6) spot.label += (spot.label ? "·" : "") + String(node.id);
      spot.station ||= Boolean(node.station);
      spots.set(key, spot);
    }
    this.spots = [...spots.values()];
  }

  /** @param {TrackNode[]} page */
  #piece(page) {
    const path = new Path2D(), points = [];
    for (const from of page) {
      for (const [id, length] of from.lanes) {
        const to = this.nodes.get(id);
        // The lane that runs the other way lies on the same curve.
        const hasTwin = from.id > (id ^ 1) && this.nodes.get(id ^ 1)?.lanes.some(([back]) => back === (from.id ^ 1));
        if (to && length !== 0 && !hasTwin) {
          addCurve(path, curve(from, to));
          points.push(...curve(from, to));
        }
      }
    }
    return { path, bounds: boundsOf(points) };
  }
}
