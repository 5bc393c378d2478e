import type { Arguments } from "./backend.js";
import { invalid } from "./errors.js";
import { type AggregateOptions, checked, listed } from "./options.js";
import { type Integers, type TaggedValue, untag, type Value } from "./values.js";

/** The value of each expression; `null` where SQL gives NULL. */
export type Answers<Expression extends string> = Record<Expression, Value>;

export type TypedAnswers = [expression: string, value: TaggedValue | null, type: string][];

export function aggregateArguments(expressions: unknown, options: AggregateOptions | undefined): Arguments {
  const { partitions, fallback } = checked(options, "partitions", "fallback");
  if (fallback != null && fallback !== "scan") throw invalid('fallback must be "scan", or left out');
  return { expressions: listed(expressions), partitions, mayScan: fallback === "scan" };
}

export function answersOf(answers: TypedAnswers, integers: Integers): Answers<string> {
  return Object.fromEntries(answers.map(([expression, value, type]) => [expression, untag(value, type, integers)]));
}
