/** A directory that a transaction has handed to another writer. */

import type { Arguments } from "../../../bindings-js/backend.js";
import { invalid } from "../../../bindings-js/errors.js";
import type { Integer } from "../../../bindings-js/values.js";
import { entriesOf } from "./opfs.js";

export interface NamedFile {
  name: string;
  size?: number | bigint;
}

export class WriteDir {
  /** Whether it is settled which of its files count. */
  isFilled = false;
  /** Whether a later write has replaced its partition. */
  isClosed = false;
  /** The files that were found there, and that the transaction has seen since. */
  found: NamedFile[] = [];

  constructor(
    readonly write: { txn_id: Integer; table_id: Integer; write_id: Integer },
    readonly partition: string,
    readonly path: string,
    readonly overwrites: boolean,
  ) {}

  isBeside(other: WriteDir): boolean {
    return this.write.table_id === other.write.table_id && this.partition === other.partition;
  }

  /** The data files that are in it now. They have no figures. */
  async present(): Promise<NamedFile[]> {
    const files = (await entriesOf(this.path)).filter(({ name }) => !/^[._]|\.crswap$/.test(name));
    const nested = files.find(({ size }) => size === undefined);
    if (nested) throw invalid(`${this.path}/${nested.name} is a directory; each partition needs a writeDir of its own`);
    return files;
  }

  /** The arguments of `add_files` for all the files that are to count. What has been seen cannot be taken back. */
  adding(all: NamedFile[]): Arguments {
    const refuse = ({ name }: NamedFile, what: string) =>
      invalid(
        `${this.path}/${name}: it ${what} after the transaction had read or overwritten its partition; fill a directory before that, or after`,
      );
    const lost = this.found.find(
      (seen) => !all.some(({ name, size }) => name === seen.name && Number(size) === seen.size),
    );
    if (lost) throw refuse(lost, "was changed, removed or left out");
    const files = all.filter(({ name }) => !this.found.some((seen) => seen.name === name));
    if (files[0] && this.isClosed) throw refuse(files[0], "came");
    if (files[0] && this.overwrites && this.found.length > 0) throw refuse(files[0], "joined other files");
    return { ...this.write, files: files.length > 0 ? { [this.partition]: files } : {} };
  }
}
