// A statistic's list has items of one type. To a person 1 and 2.5 are of one, so a list that mixes them is of floats.

const isNumber = (value) => typeof value === "number" || JSON.isRawJSON(value);
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value) && !isNumber(value);
const isWhole = (number) => /^-?\d+$/.test(JSON.stringify(number));

/** Calls `change` for each number, with its path. All the items of a list have one path, since they have one type. */
function mapNumbers(value, change, path = "") {
  if (isNumber(value)) return change(value, path);
  if (Array.isArray(value)) return value.map((item) => mapNumbers(item, change, `${path}[]`));
  if (!isObject(value)) return value;
  const field = ([name, inner]) => [name, mapNumbers(inner, change, path + JSON.stringify(name))];
  return Object.fromEntries(Object.entries(value).map(field));
}

function toFloat(whole) {
  const digits = JSON.stringify(whole);
  if (!Number.isFinite(Number(digits)) || BigInt(digits) !== BigInt(Number(digits))) {
    throw new Error(`A list with fractions is of floats, and no float is exactly ${digits}.`);
  }
  return JSON.rawJSON(`${digits}.0`);
}

/** The same value, with a whole number spelt as a float wherever another item has a fraction in its place. */
export function withFloats(value) {
  const ofFloats = new Set();
  mapNumbers(value, (number, path) => isWhole(number) || ofFloats.add(path));
  return mapNumbers(value, (number, path) => (isWhole(number) && ofFloats.has(path) ? toFloat(number) : number));
}
