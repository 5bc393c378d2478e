// The console asks the server for nothing but the operations that every client has.

const TOKEN = "txnstore-token";
const TIMEOUT_MS = 30_000;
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

export async function call(operation, args = {}) {
  const echo = String(Math.random());
  const headers = { "Content-Type": "application/json", "Txnstore-User": "console", "Txnstore-Echo": echo };
  if (token.get()) headers.Authorization = `Bearer ${token.get()}`;
  const request = { method: "POST", headers, body: JSON.stringify(args), signal: AbortSignal.timeout(TIMEOUT_MS) };
  let response;
  let result;
  try {
    response = await fetch(`v1/${operation}`, request);
    result = parse(await response.text());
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
  return result;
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
  await Promise.all(Array.from({ length: 6 }, worker));
  return results;
}
