// The JSON that Go sends: see overview.go and export.go, and package playback.

export interface Moment { part: number; tick: number }
export interface Range { part: number; first: number; last: number }
export interface Hashes extends Range { step: number; bad?: boolean }
export interface Mark extends Moment { kind: string; text: string }
export interface Difference { train?: string; node?: number; field: string; ours: string; server: string; root?: boolean }

export interface Incident extends Moment {
  kind: string; detail: string; lastGood: number; diffTick?: number; diff?: Difference[]; notes?: string[];
  cause?: Cause; known?: boolean; example?: Difference[];
}

export interface Example {
  tick: number; train: string; before: Record<string, unknown> | null; diff: ({ tick: number } & Record<string, unknown>)[];
}

export interface Cause {
  kind: string; text: string; evidence?: string; tick?: number; ticks?: [number, number]; train?: string; node?: number; field?: string;
  rule?: string; when?: string; guess?: string; next?: string; example?: Example;
}

export interface Overview {
  stamp: string; tapped?: boolean; client?: string[]; hasKnown?: boolean; partial?: boolean;
  bot?: string; url?: string; time?: string; trainbot?: string; scheme?: string;
  masconMax: number; ticks: number; verified: number;
  ranges?: Range[]; hashes?: Hashes[]; marks?: Mark[]; incidents?: Incident[];
  trains?: string[]; tags: Record<string, number>; damage?: string; warnings?: string[];
}

/** A float, or the text of one that JSON cannot hold. */
export type Float = number | string;
export interface Car { id: string; type: string; weight: number; forward: boolean }
export interface Bogie { from: number; to: number; offset: number; x: number; z: number }

export interface Train {
  id: string; speed: Float; accumulated_distance: Float; mascon: number; branch_index: number; length: number;
  distance_to_next: number; nodes: number[]; cars: Car[]; bogies: Bogie[];
  target?: number; dock_pending?: boolean; route?: number[];
}

export interface HashPair { trains: string; rails: string }

export interface Frame extends Moment {
  arrived?: string; sinceLast?: number; hashes: { ours?: HashPair; server?: HashPair }; track: string; trains: Train[];
  server?: { source: "snapshot" | "cause"; trains: Train[]; same: string[]; absent: string[] };
}

export type Point = [number, number];
export interface TrackNode {
  id: number; at: Point; front: Point; place: string; station?: boolean; lanes: Point[]; handles: [Point, Point][];
}

export interface Effect { train?: string; node?: number; text: string }

export interface GameEvent extends Moment {
  number: number; seq?: number; time?: string; direction: "in" | "out" | "note"; tag: string; text?: string;
  effects?: Effect[]; payload?: object | string; bytes?: string;
}

export interface Filter extends Range { tag?: string; train?: string; from?: number }
export interface EventList { events: GameEvent[]; next?: number }
export interface PackedFile { name: string; data?: string; error?: string }

export interface Excerpt {
  overview: Overview; causes: Record<number, Incident[]>; frames?: Frame[]; trains?: { first: number; states: Train[] }[];
  tracks: Record<string, number[]>; pages?: TrackNode[][]; events?: GameEvent[];
}

// What the modules share.

/** One recording, from the server or from inside the page. */
export interface Source {
  overview: Overview;
  /** One incident for each mistake behind this one. */
  cause(incident: number): Promise<Incident[]>;
  frame(at: Moment): Promise<Frame | null>;
  track(frame: Frame): Promise<TrackNode[][]>;
  /** The frames of a range. They hold that train, if it exists, and maybe no other. */
  series(range: Range, train: string): Promise<Frame[]>;
  events(filter: Filter): Promise<EventList>;
}

/** An incident of the overview, and one of the mistakes behind it. */
export interface Choice { incident: number; share: number }
export interface Entry extends Incident, Choice {}

/** ticks is FIRST:LAST, where either may be missing, or "" for those near the current tick. */
export interface EventFilter { tag: string; train: string; ticks: string }
export type Address = Partial<Record<"file" | "part" | "tick" | "train" | "tab" | "incident" | "tag" | "of" | "ticks", string>>;
export type Gesture = "jump" | "slide" | "filter" | "browse";

/** Its Choice is what the banner is about. */
export interface State extends Moment, Choice {
  file: number;
  source: Source;
  /** The frame at the tick, or null if the recording has no state there. */
  frame: Frame | null;
  /** Why the frame could not be fetched, or "". */
  failure: string;
  /** The chosen train, or "". */
  train: string;
  tab: string;
  filter: EventFilter;
  /** The causes that have been looked for, by incident. */
  causes: Map<number, Incident[]>;
}

export interface Actions {
  seek(tick: number, part?: number, gesture?: Gesture): void;
  /** Seeks as one of many small moves, which Back undoes together. */
  slide(tick: number): void;
  choose(train: string, gesture?: Gesture): void;
  filter(filter: EventFilter): void;
  showIncident(choice: Choice): void;
  showNode(node: number): void;
  fail(error: unknown): void;
}
