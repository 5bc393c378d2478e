// Numbers, times, values and people as a person reads them.

const OBEYED = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
const SIZES = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
const NULL_PARTITION = /=__HIVE_DEFAULT_PARTITION__(?=\/|$)/g;
/** This text is shown in quotes, so that it differs from NULL. So that no two look alike, so is that word with quotes of its own. */
const TEXT_NULL = /=((?:%22)*NULL(?:%22)*)(?=\/|$)/g;
const numbers = new Intl.NumberFormat("en");

/** Control characters would be invisible, or reorder the text around them. */
export const printable = (text) => text.replace(OBEYED, (mark) => `\\u{${mark.codePointAt(0).toString(16)}}`);

/** The nearest JavaScript number, for drawing and rounding. */
export const roughly = (value) => Number(value?.rawJSON ?? value ?? 0);

export const number = (value) => (value == null ? null : numbers.format(value.rawJSON ?? value));

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export function size(value) {
  if (value == null) return null;
  const bytes = roughly(value);
  const step = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), SIZES.length - 1);
  return `${(bytes / 1024 ** step).toFixed(step ? 1 : 0)} ${SIZES[step]}`;
}

/** A length of time in its two largest units. */
export function duration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (seconds < 60) return `${seconds}s`;
  if (minutes < 60) return `${minutes}m ${seconds % 60}s`;
  if (hours < 24) return `${hours}h ${minutes % 60}m`;
  return `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

/** As `duration`, for work that may have taken under a second. */
export const timeTaken = (ms) => (ms < 1000 ? `${ms} ms` : duration(ms));

/** So many characters at most, and none cut in half. */
export const start = (text, most) => text.slice(0, most).replace(/\p{Surrogate}$/u, "");

export const abridged = (text, most) => (text.length > most ? `${start(text, most)}…` : text);

/** A partition's name with its values as they were written, where the name has Hive's escapes. */
export function partitionText(name) {
  if (!name?.split("/").every((part) => part.includes("="))) return name;
  const character = (_, code) => String.fromCharCode(Number.parseInt(code, 16));
  return name
    .replace(TEXT_NULL, '="$1"')
    .replace(NULL_PARTITION, "=NULL")
    .replace(/%([0-7][0-9A-F])/g, character);
}

/** A column's value, which is tagged if JSON lacks its type: `{"date": "2013-01-01"}`. */
export function columnValue(value) {
  if (value == null) return null;
  return String(typeof value === "object" ? Object.values(value)[0] : value);
}

export function who({ user, host, pid, label, agent }) {
  const doing = label ?? agent;
  return [[user, host].filter(Boolean).join("@"), pid && `pid ${pid}`, doing && `“${doing}”`].filter(Boolean).join(" ");
}
