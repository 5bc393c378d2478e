// Seeded column types, and values of them. It runs in a browser too.
//
// A type has its `name`, and `draw()` gives a sample of it:
//   read(integers)  the value as a scan gives it
//   loose           the same value in another form that a write takes
//   key             text that is the same for samples that SQL calls not distinct

const NULL = { read: () => null, loose: null, key: "NULL" };
const UNITS = { ms: 1_000_000n, us: 1000n, ns: 1n };
const NANOS_IN_DAY = 86_400_000_000_000n;
const TEXTS = ["", "a", "A", " a", "null", '\0"\\', "\u{1F600}", "é", "e\u0301", "a=b/c%41", "1", "2013-01-01"];
const JSON_TEXTS = ["null", "1", "1.0", '""', '{"a":1}', '{"a": 1}', "[12345678901234567890123]"];
const FIELD_NAMES = ["a", "B", "date", "decimal", "map", "record", "__proto__", "toJSON", "length", "2", "x y"];
const FLOATS = [0, -0, 1, -1.5, 2048, Infinity, -Infinity, NaN];

export class Random {
  #state;

  constructor(seed) {
    this.#state = BigInt(seed);
  }

  /** From `low` to `high`, both included. */
  bigint(low, high) {
    let bits = 0n;
    for (let left = (high - low) << 16n; left > 0n; left >>= 32n) {
      this.#state = BigInt.asUintN(64, this.#state * 6364136223846793005n + 1442695040888963407n);
      bits = (bits << 32n) | (this.#state >> 32n);
    }
    return low + (bits % (high - low + 1n));
  }

  below(count) {
    return Number(this.bigint(0n, BigInt(count - 1)));
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }

  /** Mostly a number at which something is likely to go wrong. */
  awkward(low, high) {
    const edges = [low, high, 0n, 1n, -1n, 2n ** 53n - 1n, 2n ** 53n + 1n, 2n ** 60n, -(2n ** 60n), 2n ** 64n];
    const [inRange, any] = [edges.filter((edge) => low <= edge && edge <= high), this.bigint(low, high)];
    return this.pick([this.pick(inRange), this.pick(inRange), any, any / 2n ** BigInt(this.below(64))]);
  }
}

function plain(value, loose = value, key = String(value)) {
  return { read: () => value, loose, key };
}

function integer(value) {
  const read = (integers) => (integers === "auto" && Number.isSafeInteger(Number(value)) ? Number(value) : value);
  return { read, loose: BigInt(Number(value)) === value ? Number(value) : value, key: String(value) };
}

function decimalText(unscaled, scale) {
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, "0");
  const point = digits.length - scale;
  return `${unscaled < 0n ? "-" : ""}${digits.slice(0, point)}${scale > 0 ? "." : ""}${digits.slice(point)}`;
}

/** `txnstore` is the package whose `Timestamp` and `CalendarDate` the values are. */
export class Types {
  #random;
  #txnstore;

  constructor(random, txnstore) {
    [this.#random, this.#txnstore] = [random, txnstore];
  }

  /** Each type that holds no others. One that `partitions` can be a partition key. */
  leaves() {
    const random = this.#random;
    const bytes = (length) => {
      const value = Uint8Array.from({ length }, () => random.pick([0, 1, 255]));
      return plain(value, Uint8Array.of(7, ...value).subarray(1));
    };
    const uuid = () => {
      const digits = random
        .awkward(0n, 2n ** 128n - 1n)
        .toString(16)
        .padStart(32, "0");
      const text = digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
      return plain(text, text.toUpperCase());
    };
    return [
      { name: "bool", partitions: true, draw: () => plain(random.pick([true, false])) },
      ...[8n, 16n, 32n, 64n].flatMap((bits) => [
        this.#integer(`int${bits}`, -(2n ** (bits - 1n)), 2n ** (bits - 1n) - 1n),
        this.#integer(`uint${bits}`, 0n, 2n ** bits - 1n),
      ]),
      this.#float("float16", [65504, 2 ** -24]),
      this.#float("float32", [Math.fround(0.1), 2 ** -149, 2 ** 127]),
      this.#float("float64", [0.1 + 0.2, 5e-324, 2 ** 53 + 2, 2 ** 70, Number.MAX_VALUE]),
      ...[this.#decimal(5, 2), this.#decimal(18, 18), this.#decimal(38, 0), this.#decimal(38, 20)],
      ...[this.#decimal(76, 0), this.#decimal(76, 38)],
      { name: "string", partitions: true, draw: () => plain(random.pick(TEXTS)) },
      { name: "json", draw: () => plain(random.pick(JSON_TEXTS)) },
      { name: "binary", draw: () => bytes(random.below(4)) },
      { name: "fixed_size_binary(3)", draw: () => bytes(3) },
      { name: "uuid", draw: uuid },
      this.#date(),
      ...Object.keys(UNITS).flatMap((unit) => [
        this.#time(unit),
        this.#timestamp(unit),
        this.#timestamp(unit, unit === "us" ? "America/New_York" : "UTC"),
        this.#duration(unit),
      ]),
    ];
  }

  /** A list, a struct or a map, with at most `depth` levels of them. */
  nested(depth) {
    const inner = () =>
      depth > 1 && this.#random.below(2) ? this.nested(depth - 1) : this.#random.pick(this.leaves());
    return this.#random.pick([
      () => this.#list(inner()),
      () => this.#list(inner(), 2),
      () => this.#struct([inner(), inner()].slice(this.#random.below(2))),
      () => this.#map(inner(), inner()),
    ])();
  }

  drawOrNull(type) {
    return this.#random.below(5) === 0 ? NULL : type.draw();
  }

  #integer(name, low, high) {
    return { name, partitions: true, draw: () => integer(this.#random.awkward(low, high)) };
  }

  #float(name, extremes) {
    const draw = () => {
      const value = this.#random.pick([...FLOATS, ...extremes]);
      return plain(value, Number.isInteger(value) && value !== 0 && value < 1e76 ? BigInt(value) : value);
    };
    return { name, draw };
  }

  #decimal(precision, scale) {
    const largest = 10n ** BigInt(precision) - 1n;
    const draw = () => {
      const unscaled = this.#random.awkward(-largest, largest);
      const text = decimalText(unscaled, scale);
      // A double keeps 15 digits.
      if (String(unscaled).length <= 15) return plain(text, Number(text));
      return plain(text, scale === 0 ? unscaled : { decimal: text });
    };
    return { name: `decimal(${precision},${scale})`, partitions: true, draw };
  }

  #date() {
    const draw = () => {
      const day = new this.#txnstore.CalendarDate(Number(this.#random.awkward(-(2n ** 31n), 2n ** 31n - 1n)));
      return plain(day, Number.isNaN(day.getTime()) ? day : new Date(day.getTime()));
    };
    return { name: "date", partitions: true, draw };
  }

  #time(unit) {
    const draw = () => {
      const nanos = this.#random.awkward(0n, NANOS_IN_DAY / UNITS[unit] - 1n) * UNITS[unit];
      const text = String(new this.#txnstore.Timestamp(nanos, { zoned: false })).slice("1970-01-01T".length);
      return plain(text, { time: text });
    };
    return { name: `time[${unit}]`, partitions: true, draw };
  }

  #timestamp(unit, zone) {
    const draw = () => {
      const nanos = this.#random.awkward(-(2n ** 63n), 2n ** 63n - 1n) * UNITS[unit];
      const exact = new this.#txnstore.Timestamp(nanos, { zoned: zone !== undefined });
      const isDate = nanos % UNITS.ms === 0n && !Number.isNaN(exact.getTime());
      const simplest = isDate ? new Date(exact.getTime()) : exact;
      return zone ? plain(simplest, exact, String(nanos)) : plain(exact, simplest, String(nanos));
    };
    return { name: `timestamp[${unit}${zone ? `,${zone}` : ""}]`, partitions: true, draw };
  }

  #duration(unit) {
    const draw = () => {
      const nanos = this.#random.awkward(-(2n ** 63n), 2n ** 63n - 1n) * UNITS[unit];
      const sample = integer(nanos);
      return this.#random.below(2) ? sample : { ...sample, loose: { duration: decimalText(nanos, 9) } };
    };
    return { name: `duration[${unit}]`, draw };
  }

  #list(item, size) {
    const draw = () => {
      const items = Array.from({ length: size ?? this.#random.below(3) }, () => this.drawOrNull(item));
      return {
        read: (integers) => items.map((sample) => sample.read(integers)),
        loose: items.map(({ loose }) => loose),
        key: JSON.stringify(items.map(({ key }) => key)),
      };
    };
    const name = size ? `fixed_size_list<${item.name},${size}>` : `list<${item.name}>`;
    return { name, isNested: true, isList: true, draw };
  }

  #struct(types) {
    const first = this.#random.below(FIELD_NAMES.length);
    const names = types.map((_, place) => FIELD_NAMES[(first + place) % FIELD_NAMES.length]);
    const draw = () => {
      const fields = types.map((type, place) => [names[place], this.drawOrNull(type)]);
      // A field that is NULL may be left out.
      const present = fields.filter(([, sample], place) => place === 0 || sample !== NULL);
      return {
        read: (integers) => Object.fromEntries(fields.map(([name, sample]) => [name, sample.read(integers)])),
        loose: withGetters(Object.fromEntries(present.reverse().map(([name, { loose }]) => [name, loose]))),
        key: JSON.stringify(fields.map(([, { key }]) => key)),
      };
    };
    return { name: `struct<${types.map((type, place) => `"${names[place]}":${type.name}`)}>`, isNested: true, draw };
  }

  #map(keyType, valueType) {
    const draw = () => {
      const drawn = Array.from({ length: this.#random.below(3) }, () => keyType.draw());
      const keys = new Map(drawn.filter(({ loose }) => !Object.is(loose, -0)).map((sample) => [sample.key, sample]));
      const entries = [...keys.keys()].sort().map((key) => [keys.get(key), this.drawOrNull(valueType)]);
      return {
        read: (integers) => new Map(entries.map((entry) => entry.map((sample) => sample.read(integers)))),
        loose: new Map(entries.map((entry) => entry.map(({ loose }) => loose))),
        key: JSON.stringify(entries.map((entry) => entry.map(({ key }) => key))),
      };
    };
    return { name: `map<${keyType.name},${valueType.name}>`, isNested: true, draw };
  }
}

/** An instance of a class that has these properties as getters, and none of its own. */
export function withGetters(properties) {
  class Instance {
    describe() {}
  }
  for (const [name, value] of Object.entries(properties)) {
    Object.defineProperty(Instance.prototype, name, { get: () => value });
  }
  return new Instance();
}
