// Picks the view that the address names, and keeps it live.

import { token } from "./api.js";
import { compactionsView } from "./compactions.js";
import { field } from "./dialog.js";
import { h, heading, tick } from "./dom.js";
import { printable } from "./format.js";
import { locksView } from "./locks.js";
import { tableView } from "./table.js";
import { tablesView } from "./tables.js";
import { transactionsView } from "./transactions.js";

const PAUSE_MS = 1000;
// A slow answer is asked for less often, so that an open console is never much of the server's load.
const PAUSE_PER_MS_TAKEN = 5;

const VIEWS = new Map([
  ["tables", (name) => (name ? tableView(name) : tablesView())],
  ["transactions", transactionsView],
  ["locks", locksView],
  ["compactions", compactionsView],
]);

const [connection, problem, signOut] = ["connection", "problem", "sign-out"].map((id) => document.getElementById(id));
const links = [...document.querySelectorAll("nav a")];

/** Its `element`, and a `load` that fetches its data and draws it. */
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
  view = next;
  signOut.hidden = !token.get();
  problem.hidden = true;
  document.querySelector("main").replaceChildren(view.element);
  document.title = `${document.querySelector("h1").textContent} · txnstore`;
  if (!isFirst) document.querySelector("main [autofocus], main h1:not(form *)").focus();
  poll();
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
  const error = await polled.load().then(
    () => null,
    (error) => error,
  );
  polled.isLoading = false;
  if (polled !== view) return;
  if (error?.kind === "unauthenticated") return askForToken(token.get() && error.message);
  report(error);
  const pause = error ? PAUSE_MS : Math.max(PAUSE_MS, PAUSE_PER_MS_TAKEN * (performance.now() - started));
  timer = setTimeout(poll, polled.isWanted ? 0 : pause);
}

function report(error) {
  const state = error?.kind === "offline" ? "Offline" : "Live";
  if (connection.textContent !== state)
    Object.assign(connection, { textContent: state, className: state.toLowerCase() });
  const text = error
    ? printable(error.message) + (state === "Offline" ? " Trying again; what is shown may be old." : "")
    : "";
  if (problem.textContent !== text) problem.textContent = text;
  problem.hidden = !error;
}

function askForToken(refusal) {
  token.forget();
  connection.replaceChildren();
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

function shortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select, dialog")) return;
  const box = event.key === "/" && document.querySelector("input[type=search]");
  if (box) {
    event.preventDefault();
    box.focus();
  }
  links.find((link) => link.ariaKeyShortcuts === event.key)?.click();
}

signOut.addEventListener("click", () => askForToken());
addEventListener("hashchange", navigate);
document.addEventListener("keydown", shortcut);
document.addEventListener("refresh", poll);
document.addEventListener("visibilitychange", poll);
setInterval(tick, 1000);
navigate();
