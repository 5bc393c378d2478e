/** The names that both packages export. */

export type { Answers } from "./aggregate.js";
export { type ErrorKind, TxnstoreError } from "./errors.js";
export type * from "./generated/data_calls.js";
export type * from "./generated/operations.js";
export type { Accuracy, Directories } from "./hive.js";
export type { Lock } from "./lock.js";
export type { CallOptions, Progress, SelectOptions, WaitOptions } from "./options.js";
export type { AsOf, LockOptions, ReadOptions, TransactionOptions } from "./store.js";
export type { PartitionRange } from "./table.js";
export { CalendarDate, Timestamp } from "./time.js";
export type { ColumnValue, Integer, TaggedValue, Value } from "./values.js";
