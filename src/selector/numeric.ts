import type { Numeric } from "./fields.ts";
import type { ArithmeticOperator, ComparisonOperator } from "./syntax.ts";

// Java's arithmetic: int and long wrap and truncate, and a float is rounded after every step.

type Operations<Value> = Record<ArithmeticOperator, (a: Value, b: Value) => Value>;

const ON_NUMBERS: Operations<number> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
};

const ON_BIGINTS: Operations<bigint> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
};

const COMPARISONS: Record<ComparisonOperator, (a: number | bigint, b: number | bigint) => boolean> = {
  "=": (a, b) => a === b,
  "<>": (a, b) => a !== b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};

/** Returns null where Java would throw: for an integer divided by zero. */
export function calculate(operator: ArithmeticOperator, a: Numeric, b: Numeric): Numeric | null {
  const type = promotedType(a, b);
  const operation = ON_NUMBERS[operator];
  if (type === "double") return { type, value: operation(toDouble(a), toDouble(b)) };
  if (type === "float") return { type, value: Math.fround(operation(toFloat(a), toFloat(b))) };

  if ((operator === "/" || operator === "%") && toDouble(b) === 0) return null;
  if (type === "long") return { type, value: BigInt.asIntN(64, ON_BIGINTS[operator](toLong(a), toLong(b))) };
  // The product of two ints can outgrow a double's 53 bits before it wraps.
  return { type, value: (operator === "*" ? Math.imul : operation)(toDouble(a), toDouble(b)) | 0 };
}

export function negate({ type, value }: Numeric): Numeric {
  if (type === "long") return { type, value: BigInt.asIntN(64, -value) };
  return { type, value: type === "int" ? -value | 0 : -value };
}

export function compareNumbers(operator: ComparisonOperator, a: Numeric, b: Numeric): boolean {
  const type = promotedType(a, b);
  const convert = type === "long" ? toLong : type === "float" ? toFloat : toDouble;
  return COMPARISONS[operator](convert(a), convert(b));
}

// JLS §5.6: binary numeric promotion.
function promotedType(a: Numeric, b: Numeric): Numeric["type"] {
  if (a.type === "double" || b.type === "double") return "double";
  if (a.type === "float" || b.type === "float") return "float";
  return a.type === "long" || b.type === "long" ? "long" : "int";
}

function toLong({ value }: Numeric): bigint {
  return BigInt(value);
}

export function toDouble({ value }: Numeric): number {
  return Number(value);
}

export function toFloat({ value }: Numeric): number {
  const double = Number(value);
  if (typeof value === "number" || Number.isSafeInteger(double)) return Math.fround(double);
  // Rounding to a double and then to a float can land on the wrong side of a tie. Folding the 11 bits that a double
  // may lack into one sticky bit makes the first step exact.
  const sticky = (value & 0x7ffn) === 0n ? 0n : 0x800n;
  return Math.fround(Number((value & ~0x7ffn) | sticky));
}
