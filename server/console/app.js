// Picks the view that the address names, and keeps it live.

import { token } from "./api.js";
import { compactionsView } from "./compactions.js";
import { report, wasOfflineSince, watchConnection } from "./connection.js";
import { closeDialogs, field } from "./dialog.js";
import { h, heading, tick } from "./dom.js";
import { locksView } from "./locks.js";
import { tableView } from "./table.js";
import { tablesView } from "./tables.js";
import { tagsView } from "./tags.js";
import { transactionsView } from "./transactions.js";
import { forgetUser, identify } from "./user.js";

const PAUSE_MS = 1000;
// A slow answer is asked for less often, so that an open console is never much of the server's load.
const PAUSE_PER_MS_TAKEN = 5;

const VIEWS = new Map([
  ["tables", (name) => (name ? tableView(name) : tablesView())],
  ["transactions", transactionsView],
  ["locks", locksView],
  ["compactions", compactionsView],
  ["tags", tagsView],
]);

const links = [...document.querySelectorAll("nav a")];

/** Its `element`, a `load` that fetches its data and draws it, and perhaps a `leave` that stops what it has begun. */
let view;
let timer;

function addressed() {
  const [, name, argument = ""] = location.hash.split("/");
  try {
    return VIEWS.has(name) ? [name, decodeURIComponent(argument)] : ["tables"];
  } catch {
    return ["tables"];
  }
}

function navigate() {
  const [name, argument] = addressed();
  for (const link of links) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  show(VIEWS.get(name)(argument));
}

function show(next) {
  const isFirst = !view;
  view?.leave?.();
  view = next;
  closeDialogs();
  report(null);
  watchConnection(Boolean(view.load));
  document.querySelector("main").replaceChildren(view.element);
  document.title = `${document.querySelector("h1").textContent} · txnstore`;
  if (!isFirst) document.querySelector("main [autofocus], main h1:not(form *)").focus();
  scrollTo(0, 0);
  poll();
}

async function load(polled) {
  // Once for each view, since grants can change.
  if (!polled.knowsUser) await identify();
  polled.knowsUser = true;
  await polled.load();
}

async function poll() {
  const polled = view;
  clearTimeout(timer);
  if (!polled.load || document.hidden) return;
  // One load at a time, so that an old answer never overwrites a newer one.
  polled.isWanted = true;
  if (polled.isLoading) return;
  Object.assign(polled, { isLoading: true, isWanted: false });
  const started = performance.now();
  const error = await load(polled).then(
    () => null,
    (error) => error,
  );
  polled.isLoading = false;
  if (polled !== view) return;
  if (error?.kind === "unauthenticated") return askForToken(token.get() && error.message);
  report(error);
  const taken = error || wasOfflineSince(started) ? 0 : performance.now() - started;
  const pause = Math.max(PAUSE_MS, PAUSE_PER_MS_TAKEN * taken);
  timer = setTimeout(poll, polled.isWanted ? 0 : pause);
}

function askForToken(refusal) {
  forgetUser();
  const input = h("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "off",
    pattern: " *[!-~]+ *",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    token.set(input.value.trim());
    navigate();
  };
  const advice = ["This server needs a token. ", h("code", {}, "txnstore token create STORE USER"), " makes one."];
  const form = h(
    "form",
    { class: "sign-in", onsubmit },
    heading("Sign in"),
    h("p", {}, advice),
    field("Token", input),
    h("p", { role: "alert", class: "problem" }, refusal),
    h("button", { class: "primary" }, "Sign in"),
  );
  show({ element: form });
}

const isShown = (element) => element.checkVisibility();

function shortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select, dialog")) return;
  const box = event.key === "/" && [...document.querySelectorAll("input[type=search]")].find(isShown);
  if (box) {
    event.preventDefault();
    box.focus();
  }
  links.find((link) => link.ariaKeyShortcuts === event.key)?.click();
}

document.getElementById("sign-out").addEventListener("click", () => askForToken());
addEventListener("hashchange", navigate);
document.addEventListener("keydown", shortcut);
document.addEventListener("refresh", poll);
document.addEventListener("visibilitychange", poll);
setInterval(tick, 1000);
navigate();
