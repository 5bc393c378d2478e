// Asking before anything is changed, and telling what came of it.

import { h, twinOf } from "./dom.js";
import { printable } from "./format.js";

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

/** Opens a dialog whose button runs `act`, which gives the words for what it did. A refusal keeps it open. */
export function ask({ title, body, verb, isDangerous = false, act }) {
  const opener = document.activeElement;
  const home = opener.closest(".region");
  const problem = h("p", { role: "alert", class: "problem" });
  const confirm = h("button", { class: isDangerous ? "primary danger" : "primary" }, verb);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  let isActing = false;

  const onsubmit = async (event) => {
    event.preventDefault();
    if (isActing) return;
    isActing = true;
    try {
      notify(await act());
      dialog.close();
    } catch (error) {
      problem.textContent = printable(error.message);
    }
    isActing = false;
    refresh();
  };
  const onclose = () => {
    dialog.remove();
    // The button that opened it may have been drawn again meanwhile.
    if (home && !opener.isConnected) (twinOf(opener, home) ?? home).focus();
  };
  const form = h(
    "form",
    { onsubmit },
    h("h2", {}, title),
    body,
    problem,
    h("div", { class: "buttons" }, cancel, confirm),
  );
  const dialog = h("dialog", { "aria-label": title, onclose }, form);
  document.body.append(dialog);
  dialog.showModal();
}
