/** The types that follow from a caller's type for a table's rows. With `Row`, or with none, they allow any column. */

import type { Data, Values, Where } from "./data.js";
import type { Row } from "./rows.js";
import type { Scan } from "./scan.js";
import type { Integer } from "./values.js";

/** For a `json` column, which is read as text, and written as text or as what that text would hold. */
export type JsonText = string & { readonly json?: never };

/** The rows of a plain `Table`. They are read as `Row`. */
// biome-ignore lint/suspicious/noExplicitAny: only `any` lets a table of every type of row be a plain `Table`
export type AnyRow = any;

/** A row as a scan gives it. */
export type Read<T> = unknown extends T ? Row : T;

/** ISO 8601, such as `PT1.5S`. A duration is read as a number, so its type cannot be told from another's. */
type DurationText = `${"" | "-"}P${"" | "T"}${number}${string}`;

type IfTyped<T, Typed, Untyped> = string extends keyof T ? Untyped : Typed;

/** What a write takes for a value that is read as `V`. */
type WrittenValue<V> = V extends string
  ? "json" extends keyof V
    ? string | number | boolean | object
    : V
  : V extends Date
    ? Date | string
    : V extends bigint
      ? Integer | DurationText
      : number extends V
        ? V | DurationText
        : V extends Uint8Array
          ? V
          : V extends ReadonlyMap<infer Key, infer Item>
            ? ReadonlyMap<Key, WrittenValue<Item>> | Readonly<Record<string, WrittenValue<Item>>>
            : V extends readonly (infer Item)[]
              ? readonly WrittenValue<Item>[]
              : V extends object
                ? Written<V>
                : V;

type Nullable<T> = { [K in keyof T]-?: null extends T[K] ? K : never }[keyof T];

/** A row as a write takes it. Times may be ISO text, and a column that may be `null` may be left out. */
export type Written<T> = { [K in keyof T as Exclude<K, Nullable<T>>]: WrittenValue<T[K]> } & {
  [K in Nullable<T>]?: WrittenValue<T[K]>;
};

type DataWith<R> =
  Iterable<R> | AsyncIterable<R | Uint8Array> | Scan<unknown> | Exclude<Data, Iterable<object> | AsyncIterable<object>>;

/** `Data` whose plain rows are whole. */
export type DataOf<T> = IfTyped<T, DataWith<Written<T>>, Data>;

/** `Data` whose plain rows may lack any column, as those of a merge or the keys of a delete may. */
export type PartialDataOf<T> = IfTyped<T, DataWith<Partial<Written<T>>>, Data>;

type Columns<T> = {
  [K in keyof T]?: WrittenValue<T[K]> | null | Iterable<WrittenValue<T[K]> | null> | { any_of: Iterable<unknown> };
};

/** `Where` on the table's columns. */
export type WhereOf<T> = IfTyped<T, string | Columns<T> | ReadonlyMap<string, unknown>, Where>;

/** `Values` of the table's columns. */
export type ValuesOf<T> = IfTyped<T, Partial<Written<T>> | ReadonlyMap<string, unknown>, Values>;

/** Options whose `where` is on the table's columns. */
export type Filtered<Options, T> = { [K in keyof Options]: K extends "where" ? WhereOf<T> : Options[K] };

/** Options whose `columns` are the table's, or those of the type that the caller gave its rows. */
export type Naming<T, R> = IfTyped<T, { columns?: readonly (keyof T | keyof NoInfer<R>)[] }, unknown>;

/** The option that narrows a scan's rows to some of a typed table's columns. */
export type Picking<T, K> = IfTyped<T, { columns: readonly K[] } & (string extends K ? unknown : Naming<T, T>), never>;

/** Such a row. Where the compiler cannot see the names, any column may be absent. */
export type Picked<T, K extends string> = [string] extends [K] ? Partial<T> : Pick<T, K & keyof T>;

/** A row of the change feed. */
export type Changed<T> = IfTyped<
  T,
  T & { _commit: Integer; _change: "insert" | "delete" | "update_before" | "update_after" },
  T
>;
