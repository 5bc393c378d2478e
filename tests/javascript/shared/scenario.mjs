// Plays one of the files in tests/scenarios, whose README describes their format.

function matches(actual, expected) {
  if (typeof expected !== "object" || expected === null) return actual === expected;
  if (typeof actual !== "object" || actual === null || Array.isArray(actual) !== Array.isArray(expected)) return false;
  if (Array.isArray(expected) && actual.length !== expected.length) return false;
  return Object.entries(expected).every(([key, item]) => key in actual && matches(actual[key], item));
}

function parted(text, mark) {
  const at = text.indexOf(mark);
  return at < 0 ? [text, ""] : [text.slice(0, at), text.slice(at + mark.length)];
}

async function playLine(store, advance, line) {
  const [success, error] = parted(line, " !! ");
  const [call, result] = parted(success, " => ");
  const [operation, args] = parted(call, " ");
  if (operation === "clock") return void (await advance(Number(args)));
  try {
    const actual = await store.call(operation, JSON.parse(args || "{}"));
    if (error || (result && !matches(actual, JSON.parse(result)))) return `it gave ${JSON.stringify(actual)}`;
  } catch (failure) {
    const [kind, words] = parted(error, " ");
    if (failure.kind !== kind || !failure.message.includes(words)) return `it failed with ${failure.kind}: ${failure}`;
  }
}

export async function play(text, store, advance) {
  try {
    for (const [place, line] of [...text.split("\n"), "check_records => []"].entries()) {
      const fault = line && !line.startsWith("#") && (await playLine(store, advance, line));
      if (fault) throw new Error(`line ${place + 1}, ${line}: ${fault}`);
    }
  } finally {
    await store.close();
  }
}
