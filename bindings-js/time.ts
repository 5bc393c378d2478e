/** The points in time that a plain `Date` cannot hold exactly. */

import { invalid } from "./errors.js";

const NANOS_IN_MS = 1_000_000n;
const MS_IN_DAY = 86_400_000;
const NANOS_IN_DAY = BigInt(MS_IN_DAY) * NANOS_IN_MS;
/** The calendar repeats after this long, which brings any day within a `Date`'s range. */
const CYCLE = { years: 400, days: 146_097 };

function remainder(value: bigint, unit: bigint): bigint {
  return ((value % unit) + unit) % unit;
}

function floorDivide(value: bigint, unit: bigint): number {
  return Number((value - remainder(value, unit)) / unit);
}

function dateText(days: number): string {
  const cycles = Math.floor(days / CYCLE.days);
  const near = new Date((days - cycles * CYCLE.days) * MS_IN_DAY);
  const year = near.getUTCFullYear() + cycles * CYCLE.years;
  return `${year < 0 ? "-" : ""}${String(Math.abs(year)).padStart(4, "0")}${near.toISOString().slice(4, 10)}`;
}

export function parseDays(text: string): number {
  const year = Number(text.slice(0, -6));
  const cycles = Math.floor(year / CYCLE.years) - 5;
  return Date.parse(`${year - cycles * CYCLE.years}${text.slice(-6)}`) / MS_IN_DAY + cycles * CYCLE.days;
}

/** The nanoseconds in a decimal number of seconds. */
export function parseSeconds(text: string): bigint {
  const [whole, fraction = ""] = text.split(".");
  return BigInt(`${whole}${fraction.padEnd(9, "0")}`);
}

export function parseTimestamp(text: string): Date {
  const [date = "", hours, minutes, seconds = ""] = text.split(/[T:Z]/);
  const wholeMinutes = BigInt(parseDays(date) * 1440 + Number(hours) * 60 + Number(minutes));
  return timestampOf(wholeMinutes * 60_000_000_000n + parseSeconds(seconds), text.endsWith("Z"));
}

/** A plain `Date` if that is exact. */
export function timestampOf(nanos: bigint, zoned: boolean): Date {
  const plain = zoned && nanos % NANOS_IN_MS === 0n ? new Date(Number(nanos / NANOS_IN_MS)) : undefined;
  return plain && !Number.isNaN(plain.getTime()) ? plain : new Timestamp(nanos, { zoned });
}

/** Goes by what a `Date` has, not by its class, since each of the two packages has classes of its own. */
type AnyDate = Date & Partial<Pick<Timestamp, "epochNanoseconds" | "zoned"> & Pick<CalendarDate, "epochDays">>;

/** The milliseconds of a valid `Date` that is no more than that. */
export function plainInstant(date: AnyDate): number | undefined {
  const isPlain = date.epochDays === undefined && date.zoned === undefined && !Number.isNaN(date.getTime());
  return isPlain ? Date.prototype.getTime.call(date) : undefined;
}

/** The tag and the text by which the store knows it. `name` is what a message calls it. */
export function taggedTime(date: AnyDate, name: string): [tag: string, text: string] {
  const { epochDays = Number.NaN, zoned } = date;
  // A setter can move a `CalendarDate` off midnight, and then it is no day.
  if (Number.isInteger(epochDays) && !(date.getTime() % MS_IN_DAY)) return ["date", dateText(epochDays)];
  const isPlain = zoned === undefined && !Number.isNaN(date.getTime());
  if (isPlain) return ["timestamp", Date.prototype.toISOString.call(date)];
  return ["timestamp", new Timestamp(nanosOf(date, name), { zoned }).toString()];
}

/** The reading of a clock in UTC at that time. */
export function readingInUtc(date: AnyDate, name: string): Timestamp {
  return new Timestamp(nanosOf(date, name), { zoned: false });
}

function nanosOf(date: AnyDate, name: string): bigint {
  const nanos = date.epochNanoseconds;
  if (nanos !== undefined && (isBeyondDates(nanos) || !Number.isNaN(date.getTime()))) return nanos;
  if (Number.isNaN(date.getTime())) throw invalid(`${name}: the Date is invalid`);
  return BigInt(date.getTime()) * NANOS_IN_MS;
}

function isBeyondDates(nanos: bigint): boolean {
  return Number.isNaN(new Date(floorDivide(nanos, NANOS_IN_MS)).getTime());
}

/** A `Date` that also keeps its nanoseconds, and whether it is an instant or a reading of some local clock. */
export class Timestamp extends Date {
  /** If false, the UTC fields hold the clock's reading. */
  readonly zoned: boolean;
  readonly #nanos: bigint;

  constructor(epochNanoseconds: bigint, { zoned = true }: { zoned?: boolean } = {}) {
    super(floorDivide(epochNanoseconds, NANOS_IN_MS));
    this.#nanos = epochNanoseconds;
    this.zoned = zoned;
  }

  /** Since 1970. It is exact even beyond a `Date`'s range, and follows the setters. */
  get epochNanoseconds(): bigint {
    const ms = this.getTime();
    return Number.isNaN(ms) ? this.#nanos : BigInt(ms) * NANOS_IN_MS + remainder(this.#nanos, NANOS_IN_MS);
  }

  /** ISO 8601 with every digit, and with `Z` if it is zoned. */
  override toString(): string {
    const nanos = this.epochNanoseconds;
    const ofDay = remainder(nanos, NANOS_IN_DAY);
    const clock = new Date(Number(ofDay / NANOS_IN_MS)).toISOString().slice(11, 19);
    const fraction = `.${String(ofDay % 1_000_000_000n).padStart(9, "0")}`.replace(/\.?0*$/, "");
    return `${dateText(floorDivide(nanos, NANOS_IN_DAY))}T${clock}${fraction}${this.zoned ? "Z" : ""}`;
  }

  override toJSON(): string {
    return this.toString();
  }
}

/** A day with no time, as a `Date` at its midnight in UTC. */
export class CalendarDate extends Date {
  readonly #days: number;

  constructor(epochDays: number) {
    super(epochDays * MS_IN_DAY);
    this.#days = epochDays;
  }

  /** Since 1970-01-01. It is exact even beyond a `Date`'s range, and follows the setters. */
  get epochDays(): number {
    const wasBeyondDates = Number.isNaN(new Date(this.#days * MS_IN_DAY).getTime());
    return wasBeyondDates && Number.isNaN(this.getTime()) ? this.#days : Math.floor(this.getTime() / MS_IN_DAY);
  }

  /** As in `2013-01-01`. */
  override toString(): string {
    return Number.isInteger(this.epochDays) ? dateText(this.epochDays) : super.toString();
  }

  override toJSON(): string {
    return this.toString();
  }
}
