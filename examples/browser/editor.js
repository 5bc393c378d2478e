// The dialog that adds, edits or deletes one row.

import { element, fill, make, messageOf } from "./dom.js";
import { parse, textOf } from "./values.js";

const dialog = element("editor");

/** It stays open meanwhile, so that a refusal is seen. */
function setBusy(isBusy) {
  element("editor-buttons").disabled = isBusy;
  dialog.closedBy = isBusy ? "none" : "closerequest";
}

function fieldFor([name, type], place) {
  const text = make("textarea", { id: `field-${place}`, rows: 1, spellcheck: false });
  const isNull = make("input", { type: "checkbox", ariaLabel: `${name} is NULL` });
  const label = make("label", { htmlFor: text.id }, name, " ", make("small", {}, type));
  const field = {
    name,
    isTouched: false,
    view: make("div", {}, label, text, make("label", {}, isNull, " NULL")),
    read: () => (isNull.checked ? null : parse(text.value, type)),
    show(value) {
      text.value = textOf(value);
      isNull.checked = value === null;
    },
  };
  text.oninput = () => {
    isNull.checked = text.value === "" && type !== "string";
  };
  field.view.oninput = () => {
    field.isTouched = true;
  };
  return field;
}

/** With no `row`, it adds one. `onSaved` is called after the commit. */
export function openEditor(sheet, { row, column = 0, onSaved }) {
  const fields = sheet.columns.map(fieldFor);
  const touched = () => fields.filter((field) => field.isTouched);
  let seen = row;

  function showUntouched() {
    for (const field of fields) if (!field.isTouched) field.show(seen ? seen[field.name] : null);
  }

  async function attempt(work) {
    setBusy(true);
    element("editor-error").textContent = "";
    try {
      await work();
      dialog.close();
      onSaved();
    } catch (error) {
      element("editor-error").textContent = messageOf(error);
      if (error.current) {
        seen = error.current;
        showUntouched();
        const theirs = touched().map(({ name }) => ` ${name} is now “${textOf(seen[name])}”.`);
        element("editor-error").append(...theirs, " You can repeat your change on the row as it is now.");
      }
    } finally {
      setBusy(false);
    }
  }

  // A field that was left alone keeps its exact value, since it never goes through text.
  function save() {
    const changes = Object.fromEntries(touched().map((field) => [field.name, field.read()]));
    return seen ? sheet.edit(seen, changes) : sheet.add([changes], "Added a row");
  }

  element("editor-form").onsubmit = (event) => {
    event.preventDefault();
    if (seen && touched().length === 0) dialog.close();
    else attempt(save);
  };
  element("delete-row").onclick = () => attempt(() => sheet.delete(seen));
  element("delete-row").hidden = !row;
  element("editor-title").textContent = row ? `Row ${row[sheet.key].toLocaleString("en")}` : "New row";
  element("editor-error").textContent = "";
  fill(
    "fields",
    fields.map((field) => field.view),
  );
  showUntouched();
  dialog.showModal();
  element(`field-${column}`).focus();
  element(`field-${column}`).select();
}

element("cancel").onclick = () => dialog.close();
element("fields").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  element("save").click();
};
