// Whether the server answers, and what keeps the page from being up to date.
//
// A page's own calls may rightly take long. So a quick one is made beside them, which tells a hung server from a busy one.

import { pulse } from "./api.js";
import { refresh } from "./dialog.js";
import { printable } from "./format.js";

const PAUSE_MS = 2000;
const OFFLINE = "The server does not answer. Trying again; what is shown may be old.";

const [light, problem] = ["connection", "problem"].map((id) => document.getElementById(id));

let isWatched = false;
/** "Live" or "Offline", or nothing before the first answer. */
let state = "";
let lastOfflineAt = -1;
let pageError = null;
let isAsking = false;

function draw() {
  const shown = isWatched ? state : "";
  const text = shown === "Offline" ? OFFLINE : printable(pageError?.message ?? "");
  // A screen reader would say the same words again.
  if (light.textContent !== shown) Object.assign(light, { textContent: shown, className: shown.toLowerCase() });
  if (problem.textContent !== text) problem.textContent = text;
  problem.hidden = !text;
}

async function takePulse() {
  if (!isWatched || isAsking || document.hidden) return;
  isAsking = true;
  const isAnswered = await pulse().then(
    () => true,
    (error) => error.kind !== "offline",
  );
  isAsking = false;
  const isBack = isAnswered && state === "Offline";
  if (isBack || !isAnswered) lastOfflineAt = performance.now();
  state = isAnswered ? "Live" : "Offline";
  draw();
  if (isBack) refresh();
}

/** Shows why the page could not be loaded, or with null that it was. */
export function report(error) {
  pageError = error;
  draw();
  if (error?.kind === "offline") takePulse();
}

export function watchConnection(isWanted) {
  isWatched = isWanted;
  draw();
  takePulse();
}

/** `time` is by `performance.now`. */
export const wasOfflineSince = (time) => lastOfflineAt >= time;

setInterval(takePulse, PAUSE_MS);
document.addEventListener("visibilitychange", takePulse);
