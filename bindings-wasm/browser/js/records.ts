/** Results on the wire, as far as the backend looks into them. */

import type { Integer } from "../../../bindings-js/values.js";
import type { Connection } from "./connection.js";

export interface TableInfo {
  id: Integer;
  name: string;
  managed: boolean;
  location: string;
  schema: Record<string, string>;
}

export interface FileListing {
  table: TableInfo;
  directories: { path: string; files: { name: string; size: Integer }[] }[];
}

export function pathsOf(
  { table, directories }: FileListing,
  connection: Connection,
): { path: string; size: Integer }[] {
  const root = connection.resolve(table.location);
  return directories.flatMap(({ path, files }) =>
    files.map(({ name, size }) => ({ path: [root, path, name].filter(Boolean).join("/"), size })),
  );
}
