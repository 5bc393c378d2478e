/** The names that both packages export. */

export type { Answers } from "./aggregate.js";
export type { Data, Values, Where } from "./data.js";
export { type ErrorKind, TxnstoreError } from "./errors.js";
export type * from "./generated/data_calls.js";
export type * from "./generated/operations.js";
export type { Accuracy, Directories } from "./hive.js";
export type { Lock } from "./lock.js";
export type { CallOptions, CommitOptions, Progress, SelectOptions, WaitOptions } from "./options.js";
export type { Row } from "./rows.js";
export type { Scan } from "./scan.js";
export type { Snapshot } from "./snapshot.js";
export type {
  AsOf,
  CreateTableOptions,
  LockOptions,
  MutexOptions,
  ReadOptions,
  TagOptions,
  TransactionOptions,
  WaitForCommitOptions,
} from "./store.js";
export type { PartitionRange, Table } from "./table.js";
export { CalendarDate, Timestamp } from "./time.js";
export type { Transaction } from "./transaction.js";
export type { Changed, JsonText, Written } from "./typed.js";
export type { ColumnValue, Integer, TaggedValue, Value } from "./values.js";
export type { Writer, WriterOptions } from "./writer.js";
