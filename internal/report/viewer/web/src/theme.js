// Light or dark: the system's choice, until the user makes one.

import { box } from "viewer/dom.js";

const KEY = "trainbot-theme";

/** A browser may refuse a page its storage. */
function storage() {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

/** @param {() => void} changed */
export function startTheme(changed) {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)"), { style } = document.documentElement;
  style.colorScheme = storage()?.getItem(KEY) ?? "";
  prefersDark.addEventListener("change", changed);
  box("theme").addEventListener("click", () => {
    const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark.matches;
    style.colorScheme = isDark ? "light" : "dark";
    changed();
    storage()?.setItem(KEY, style.colorScheme);
  });
  changed();
}
