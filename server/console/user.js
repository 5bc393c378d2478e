// Who is signed in. The server decides what they see; this only lets a page say that there may be more.

import { call, token } from "./api.js";
import { printable } from "./format.js";

/** Without `--auth`, every caller owns the store. */
const OWNER = { name: null, readsAll: true, isAdmin: true };

export const user = { ...OWNER };

const [label, signOut] = ["user", "sign-out"].map((id) => document.getElementById(id));

function draw(text, explanation = text) {
  Object.assign(label, { textContent: printable(text), title: printable(explanation) });
  signOut.hidden = !token.get();
}

export function forgetUser() {
  token.forget();
  draw("");
}

async function nameOfToken() {
  if (!token.get()) return null;
  try {
    return await call("authenticate", { token: token.get() });
  } catch (error) {
    if (error.kind !== "unauthenticated") throw error;
    // It is left from another server at this address, and this one asks for none.
    token.forget();
    return null;
  }
}

export async function identify() {
  // A server that asks for a token refuses this without a good one.
  await call("get_timeouts");
  const name = await nameOfToken();
  if (name === null) {
    Object.assign(user, OWNER);
    return draw("No sign-in", "The server runs without --auth, so whoever can reach it owns the store.");
  }
  const grants = await call("show_grants", { user: name });
  const onStore = grants.filter(({ catalog, database, table }) => !catalog && !database && !table);
  const isAdmin = onStore.some(({ privilege }) => privilege === "admin");
  Object.assign(user, { name, readsAll: onStore.length > 0, isAdmin });
  if (token.get()) draw(`Signed in as ${name}`);
}
