// Assertions that run in a browser too.

/** Text that tells apart all the values that must be: 1 and 1n, 0 and -0, a Date and its subclasses. */
export function show(value) {
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
  if (value instanceof Date) return `${value.constructor.name}(${value.toJSON()})`;
  if (Symbol.iterator in value) return `${value.constructor.name}[${Array.from(value, show).join(", ")}]`;
  return `{${Object.entries(value)
    .map(([key, item]) => `${key}: ${show(item)}`)
    .sort()
    .join(", ")}}`;
}

export function same(actual, expected) {
  if (show(actual) !== show(expected)) throw new Error(`got ${show(actual)}, not ${show(expected)}`);
}

/** What the promise rejects with. */
export function reasonOf(promise) {
  return promise.then(
    (value) => Promise.reject(new Error(`it gave ${show(value)}, and should have failed`)),
    (reason) => reason,
  );
}

export async function fails(promise, kind, words = "") {
  const error = await reasonOf(promise);
  if (error.kind !== kind || !error.message.includes(words)) {
    throw new Error(`it failed with ${error.kind} "${error.message}", not ${kind} "${words}"`, { cause: error });
  }
  return error;
}

export function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

export async function until(condition) {
  for (const deadline = Date.now() + 60_000; !(await condition()); await sleep(5)) {
    if (Date.now() > deadline) throw new Error(`it never came true: ${condition}`);
  }
}
