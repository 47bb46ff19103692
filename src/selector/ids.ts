import { asJmsMessageId, canonicalId } from "../amqp/message/id.ts";
import type { Comparison, Expression } from "./syntax.ts";

// One wire id has several JMS spellings. A reply to message id `x` carries correlation id `x`, yet its requester
// selects on 'ID:AMQP_NO_PREFIX:x'. So `=`, `<>` and IN bring both sides to one spelling.

type Spelling = (text: string) => string;

const ID_SPELLINGS: ReadonlyMap<string, Spelling> = new Map([
  ["JMSCorrelationID", canonicalId],
  ["JMSMessageID", (text) => asJmsMessageId(canonicalId(text))],
]);

/** Rewrites a string literal the way `operand` would show the same value. */
export function spellingFor(operand: Expression): Spelling {
  return (operand.kind === "field" && ID_SPELLINGS.get(operand.name)) || ((text) => text);
}

/** Builds `=` or `<>`. A lone literal always ends up on the right. */
export function equality(operator: "=" | "<>", left: Expression, right: Expression): Comparison {
  if (left.kind === "literal" && right.kind !== "literal") return equality(operator, right, left);
  if (right.kind === "literal" && typeof right.value === "string") {
    return { kind: "comparison", operator, left, right: { kind: "literal", value: spellingFor(left)(right.value) } };
  }
  if (right.kind === "field" && (isId(left) || isId(right))) {
    return { kind: "comparison", operator, left: canonical(left), right: canonical(right) };
  }
  return { kind: "comparison", operator, left, right };
}

function isId(expression: Expression): boolean {
  return expression.kind === "field" && ID_SPELLINGS.has(expression.name);
}

function canonical(operand: Expression): Expression {
  return { kind: "canonicalId", operand };
}
