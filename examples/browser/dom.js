export const element = (id) => document.getElementById(id);

/** Children that are strings become text, never markup. */
export function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Keeps the keyboard's place, if the new children have an element with the same id. */
export function fill(id, children) {
  const focused = document.activeElement;
  element(id).replaceChildren(...children);
  if (!focused.isConnected) element(focused.id)?.focus({ preventScroll: true });
}

export function messageOf(error) {
  return error.kind ? `${error.message} (${error.kind})` : error.message;
}
