// Asking before anything is changed, and telling what came of it.

import { h, problemLine, twinOf } from "./dom.js";
import { abridged, printable } from "./format.js";

const LONGEST_TITLE = 120;
const NOTICE_MS = 5000;
let noticeTimer;

function notify(text) {
  const notice = document.getElementById("notice");
  notice.textContent = printable(text);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => notice.replaceChildren(), NOTICE_MS);
}

/** Has the page load its data again now. */
export const refresh = () => document.dispatchEvent(new Event("refresh"));

export const field = (label, control) => h("label", {}, h("span", {}, label), control);

function open(title, content) {
  const opener = document.activeElement;
  const home = opener.closest(".region");
  const onclose = () => {
    dialog.remove();
    // The button that opened it may have been drawn again meanwhile.
    if (home && !opener.isConnected) (twinOf(opener, home) ?? home).focus();
  };
  const words = abridged(title, LONGEST_TITLE);
  const dialog = h("dialog", { "aria-label": words, onclose }, h("h2", {}, words), content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** A dialog is about the page that opened it, and goes with that page. */
export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

export function showInFull(title, text) {
  const close = h("button", { type: "button", autofocus: true, onclick: () => dialog.close() }, "Close");
  const dialog = open(title, [h("p", { class: "in-full" }, text), h("div", { class: "buttons" }, close)]);
}

/**
 * Opens a dialog whose button runs `act`, which gives the words for what it did. A refusal keeps it open.
 * The button says `verb`, and `doing` until the server has answered.
 */
export function ask({ title, body, verb, doing, isDangerous = false, act }) {
  const problem = problemLine();
  const confirm = h("button", { class: isDangerous ? "primary danger" : "primary" }, verb);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const showBusy = (isBusy) => {
    confirm.ariaDisabled = confirm.ariaBusy = isBusy ? "true" : null;
    confirm.textContent = isBusy ? `${doing}…` : verb;
    // What has been sent cannot be called back.
    cancel.textContent = isBusy ? "Close" : "Cancel";
  };

  const onsubmit = async (event) => {
    event.preventDefault();
    if (confirm.ariaBusy) return;
    showBusy(true);
    problem.show(null);
    try {
      notify(await act());
      dialog.close();
    } catch (error) {
      const message = error.message + (error.kind === "offline" ? " The change may or may not have been made." : "");
      if (dialog.open) problem.show({ message });
      else notify(`${dialog.ariaLabel}: ${message}`);
    }
    showBusy(false);
    refresh();
  };
  const buttons = h("div", { class: "buttons" }, cancel, confirm);
  const dialog = open(title, h("form", { onsubmit }, body, problem.element, buttons));
}
