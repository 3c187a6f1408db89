// The address holds the view, so that a link shows the same.

/** @import { State } from "./types.js" */

export function readAddress() {
  const values = new URLSearchParams(location.hash.slice(1) || location.search);
  /** @param {string} name */
  const number = (name) => (/^\d+$/.test(values.get(name) ?? "") ? Number(values.get(name)) : undefined);
  return { file: values.get("file"), part: number("part"), tick: number("tick"), train: values.get("train")?.toLowerCase(), tab: values.get("tab") };
}

/**
 * @param {State} state
 * @param {string | undefined} file its name, if the page has several
 */
export function writeAddress({ part, tick, train, tab }, file) {
  const values = new URLSearchParams();
  if (file) values.set("file", file);
  if (part > 1) values.set("part", String(part));
  values.set("tick", String(tick));
  if (train) values.set("train", train);
  if (tab !== "train") values.set("tab", tab);
  history.replaceState(null, "", `#${values}`);
}
