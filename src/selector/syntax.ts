import type { Numeric } from "./fields.ts";
import type { LikePattern } from "./like.ts";

export type Literal = string | boolean | Numeric;
export type ArithmeticOperator = "+" | "-" | "*" | "/" | "%";
export type ComparisonOperator = "=" | "<>" | "<" | "<=" | ">" | ">=";

export interface ArithmeticStep {
  readonly operator: ArithmeticOperator;
  readonly operand: Expression;
}

/** Chains are flat lists, so only parentheses make a tree deep, and the parser bounds those. */
export type Expression =
  | { readonly kind: "literal"; readonly value: Literal }
  | { readonly kind: "field"; readonly name: string }
  | { readonly kind: "canonicalId"; readonly operand: Expression }
  | { readonly kind: "sign"; readonly negative: boolean; readonly operand: Expression }
  | { readonly kind: "arithmetic"; readonly first: Expression; readonly steps: readonly ArithmeticStep[] }
  | Comparison
  | { readonly kind: "in"; readonly operand: Expression; readonly strings: ReadonlySet<string> }
  | { readonly kind: "like"; readonly operand: Expression; readonly pattern: LikePattern }
  | { readonly kind: "isNull"; readonly operand: Expression }
  | { readonly kind: "not"; readonly operand: Expression }
  | { readonly kind: "and" | "or"; readonly terms: readonly Expression[] };

export interface Comparison {
  readonly kind: "comparison";
  readonly operator: ComparisonOperator;
  readonly left: Expression;
  readonly right: Expression;
}

export type StaticType = "boolean" | "number" | "string";

/** The type of an expression, or undefined where it depends on the message. */
export function staticType(expression: Expression): StaticType | undefined {
  switch (expression.kind) {
    case "field":
    case "canonicalId":
      return undefined;
    case "literal":
      if (typeof expression.value === "object") return "number";
      return typeof expression.value === "string" ? "string" : "boolean";
    case "sign":
    case "arithmetic":
      return "number";
    default:
      return "boolean";
  }
}
