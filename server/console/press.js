// A click is a press and a release on one element. Drawing the page between the two would lose it.

import { call } from "./api.js";

// In case the release is never reported.
const LONGEST_PRESS_MS = 5000;

let press = null;

function begin({ target }) {
  if (press || !target.closest("main") || target.closest("input")) return;
  press = { ...Promise.withResolvers(), timer: setTimeout(end, LONGEST_PRESS_MS) };
}

function end() {
  if (!press) return;
  clearTimeout(press.timer);
  // The click comes after the release.
  setTimeout(press.resolve);
  press = null;
}

/** Waits until no button of the mouse, finger or space bar is down. */
export async function released() {
  while (press) await press.promise;
}

/** As `call`, for an answer that is to be drawn. */
export async function look(operation, args) {
  const answer = await call(operation, args);
  await released();
  return answer;
}

document.addEventListener("pointerdown", begin);
document.addEventListener("keydown", (event) => event.key === " " && begin(event));
for (const name of ["pointerup", "pointercancel", "contextmenu", "keyup"]) document.addEventListener(name, end);
