// Building the page. Text only ever goes in as text nodes and attribute values, never as markup.

import { now } from "./api.js";
import { duration, printable } from "./format.js";

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : printable(`${value}`));
  }
  element.append(...nodes(children));
  return element;
}

function nodes(children) {
  const present = [children].flat(Number.POSITIVE_INFINITY).filter((child) => child != null && child !== false);
  return present.map((child) => (child instanceof Node ? child : printable(String(child))));
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A part of the page that is drawn again only when its data changes, and keeps the keyboard's place. */
export function region(render) {
  const element = h("div", { class: "region", tabindex: -1 });
  let shown;
  const show = (...data) => {
    const signature = JSON.stringify(data);
    if (signature === shown) return;
    shown = signature;
    const focused = element.contains(document.activeElement) ? document.activeElement : null;
    const scrolled = [...element.querySelectorAll(".scroll")].map(({ scrollLeft, scrollTop, dataset }) => ({
      left: scrollLeft,
      top: scrollTop,
      page: dataset.page,
    }));
    element.replaceChildren(...nodes(render(...data)));
    for (const [index, box] of element.querySelectorAll(".scroll").entries()) {
      const { left = 0, top = 0, page } = scrolled[index] ?? {};
      // Another page starts at its top.
      box.scrollTo(left, page === box.dataset.page ? top : 0);
    }
    if (focused) (twinOf(focused, element) ?? element).focus({ preventScroll: true });
  };
  return { element, show };
}

/** The control that has taken the place of one that was drawn again. */
export function twinOf(control, within) {
  const key = (candidate) => candidate.getAttribute("aria-label") ?? candidate.getAttribute("href");
  const candidates = key(control) ? [...within.querySelectorAll("a, button:enabled")] : [];
  return candidates.find((candidate) => key(candidate) === key(control));
}

/** `label` tells it from every other button in its region. */
export const button = (text, label, onclick, attributes = {}) =>
  h("button", { type: "button", "aria-label": label, onclick, ...attributes }, text);

export const badge = (text, tone = "plain") => h("span", { class: `badge ${tone}` }, text);

export const validity = (isValid) => (isValid ? badge("valid", "good") : badge("stale", "warn"));

export const tableLink = (name) => h("a", { href: `#/tables/${encodeURIComponent(name)}` }, name);

export const empty = (title, ...advice) => h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, advice));

export const heading = (title, ...tools) => h("div", { class: "heading" }, h("h1", { tabindex: -1 }, title), tools);

export const section = (title, tools, ...content) =>
  h("section", { "aria-label": title }, h("div", { class: "heading" }, h("h2", {}, title), tools), content);

export const search = (label, oninput) =>
  h("input", { type: "search", "aria-label": label, placeholder: label, "aria-keyshortcuts": "/", oninput });

/** Says what went wrong, and takes no room while nothing has. */
export function problemLine() {
  const element = h("p", { role: "alert", class: "problem", hidden: true });
  const show = (error) => {
    element.hidden = !error;
    element.textContent = printable(error?.message ?? "");
  };
  return { element, show };
}

/** The time since a moment, which `tick` keeps up to date. */
export function age(ms, suffix = "") {
  const moment = new Date(ms).toISOString();
  return h("time", { datetime: moment, title: moment, "data-suffix": suffix }, duration(now() - ms), suffix);
}

export function tick() {
  for (const time of document.querySelectorAll("time")) {
    const text = duration(now() - Date.parse(time.dateTime)) + time.dataset.suffix;
    if (time.textContent !== text) time.textContent = text;
  }
}
