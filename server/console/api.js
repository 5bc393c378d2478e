// The console asks the server for the operations that every client has, and for a preview of rows.

const TOKEN = "txnstore-token";
const TIMEOUT_MS = 30_000;
const PULSE_TIMEOUT_MS = 3000;
// A browser opens six connections to a server, and the pulse must not queue for one.
const CALLS_AT_ONCE = 4;
const STRING = /"([^"\\]*(?:\\.[^"\\]*)*)"(:?)/g;
// The Date header counts whole seconds, so a smaller difference between the clocks cannot be told.
const LEAST_SKEW_MS = 2000;

let skewMs = 0;
// Set by the first echo, since a proxy in front may strip them all.
let expectsEcho = false;

/** The server's clock, which is the one that its times come from. */
export const now = () => Date.now() + skewMs;

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (value) => sessionStorage.setItem(TOKEN, value),
  forget: () => sessionStorage.removeItem(TOKEN),
};

export class Refusal extends Error {
  constructor({ kind, message }) {
    super(message);
    this.kind = kind;
  }
}

const noAnswer = () => new Refusal({ kind: "offline", message: "The server does not answer." });

/** As JSON.parse, but a number that JavaScript would respell (1.0, or one past 2^53) keeps its spelling. */
export function parse(text) {
  return JSON.parse(text, (_, value, context) =>
    typeof value === "number" && context?.source && context.source !== String(value)
      ? JSON.rawJSON(context.source)
      : value,
  );
}

/** Gives the answer, parsed and as text. */
async function post(path, args, signal = AbortSignal.timeout(TIMEOUT_MS)) {
  const echo = String(Math.random());
  const headers = { "Content-Type": "application/json", "Txnstore-User": "console", "Txnstore-Echo": echo };
  if (token.get()) headers.Authorization = `Bearer ${token.get()}`;
  const request = { method: "POST", headers, body: JSON.stringify(args), signal };
  let response;
  let text;
  let result;
  try {
    response = await fetch(path, request);
    text = await response.text();
    result = parse(text);
  } catch {
    throw noAnswer();
  }
  // A proxy's answer says nothing of what the server did.
  expectsEcho ||= response.headers.has("Txnstore-Echoed");
  if (expectsEcho && response.headers.get("Txnstore-Echoed") !== echo) throw noAnswer();
  if (!response.ok && typeof result?.kind !== "string") throw noAnswer();
  const skew = Date.parse(response.headers.get("Date")) - Date.now();
  skewMs = Math.abs(skew) > LEAST_SKEW_MS ? skew : 0;
  if (!response.ok) throw new Refusal(result);
  return { result, text };
}

export const call = async (operation, args = {}) => (await post(`v1/${operation}`, args)).result;

/** A call that costs the server next to nothing, and so is not given long. */
export const pulse = () => post("v1/get_timeouts", {}, AbortSignal.timeout(PULSE_TIMEOUT_MS));

export async function preview(table, where, signal) {
  const either = AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]);
  return (await post("console/preview", { table, where }, either)).result;
}

/** A table's definition, with its `columns` as pairs of a name and a type. */
export async function describe(table) {
  const { result, text } = await post("v1/table", { table });
  // An object puts keys such as "2023" first, in their numbers' order. With a mark before them, they keep their places.
  const marked = JSON.parse(text.replace(STRING, (string, key, colon) => (colon ? `"_${key}":` : string)));
  return { ...result, columns: Object.entries(marked._schema).map(([name, type]) => [name.slice(1), type]) };
}

/** Calls `work` for each item, a few at a time, and gives the results in order. */
export async function inTurns(items, work) {
  const results = [];
  let next = 0;
  const worker = async () => {
    while (next < items.length) {
      const index = next++;
      results[index] = await work(items[index]);
    }
  };
  await Promise.all(Array.from({ length: CALLS_AT_ONCE }, worker));
  return results;
}
