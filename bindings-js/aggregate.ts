import { type Integers, type TaggedValue, untag, type Value } from "./values.js";

/** The value of each expression; `null` where SQL gives NULL. */
export type Answers<Expression extends string> = Record<Expression, Value>;

export type TypedAnswers = [expression: string, value: TaggedValue | null, type: string][];

export function answersOf(answers: TypedAnswers, integers: Integers): Answers<string> {
  return Object.fromEntries(answers.map(([expression, value, type]) => [expression, untag(value, type, integers)]));
}
