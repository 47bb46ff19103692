import { type Fields, type FieldValue, parseSelector, type Selector, SelectorError } from "../../src/selector/index.ts";

export const int = (value: number): FieldValue => ({ type: "int", value });
export const long = (value: bigint): FieldValue => ({ type: "long", value });
export const float = (value: number): FieldValue => ({ type: "float", value: Math.fround(value) });
export const double = (value: number): FieldValue => ({ type: "double", value });
export const other: FieldValue = { type: "other" };

export function message(values: Record<string, FieldValue>): Fields {
  const byName = new Map(Object.entries(values));
  return { field: (name) => byName.get(name) ?? null };
}

export function compile(text: string): Selector {
  const selector = parseSelector(text);
  if (selector === undefined) throw new Error("the selector is blank");
  return selector;
}

export function matches(text: string, values: Record<string, FieldValue> = {}) {
  return compile(text).matches(message(values));
}

/** UNKNOWN shows as a condition that fails to match both as it stands and negated. */
export function truth(text: string, values: Record<string, FieldValue> = {}) {
  if (matches(text, values)) return "TRUE";
  return matches(`NOT (${text}\n)`, values) ? "FALSE" : "UNKNOWN";
}

export function refusal(text: string): SelectorError {
  try {
    parseSelector(text);
  } catch (error) {
    if (error instanceof SelectorError) return error;
    throw error;
  }
  throw new Error("the selector was accepted");
}
