// Numbers, times, values and people as a person reads them.

const OBEYED = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
const SIZES = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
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

/** A column's value, which is tagged if JSON lacks its type: `{"date": "2013-01-01"}`. */
export function columnValue(value) {
  if (value == null) return null;
  return String(typeof value === "object" ? Object.values(value)[0] : value);
}

export function who({ user, host, pid, label, agent }) {
  const doing = label ?? agent;
  return [[user, host].filter(Boolean).join("@"), pid && `pid ${pid}`, doing && `“${doing}”`].filter(Boolean).join(" ");
}
