import { inspect } from "node:util";
import type { NamedValues } from "../../amqp/codec/fields.ts";
import { AmqpArray, type AmqpValue, Described, Typed } from "../../amqp/codec/values.ts";
import { wrong } from "../arguments.ts";
import type { PropertyValue } from "../types.ts";

/** Numbers get the types that Java reads with getIntProperty, getLongProperty and getDoubleProperty. */
export function toWire(name: string, value: PropertyValue): AmqpValue {
  if (value === null || typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "bigint" && value === BigInt.asIntN(64, value)) return new Typed("long", value);
  if (typeof value !== "number") throw wrong(`property "${name}"`, "a string, number, 64-bit bigint or boolean", value);
  if (value === (value | 0)) return new Typed("int", value);
  return Number.isSafeInteger(value) ? new Typed("long", BigInt(value)) : new Typed("double", value);
}

export function toPlain(wire: AmqpValue): unknown {
  if (wire instanceof Typed) return plainScalar(wire);
  if (wire instanceof Described) return toPlain(wire.value);
  if (wire instanceof AmqpArray) return wire.items.map(toPlain);
  if (Array.isArray(wire)) return wire.map(toPlain);
  return wire instanceof Map ? toRecord(wire) : wire;
}

export function toRecord(map: NamedValues | Map<AmqpValue, AmqpValue> | undefined): Record<string, unknown> {
  const record: Record<string, unknown> = {};
  for (const [key, wire] of map ?? []) {
    const [name, value] = [keyOf(toPlain(key)), toPlain(wire)];
    // To assign this one would set the record's prototype.
    if (name === "__proto__")
      Object.defineProperty(record, name, { value, enumerable: true, writable: true, configurable: true });
    else record[name] = value;
  }
  return record;
}

function keyOf(key: unknown): string {
  return typeof key === "object" ? inspect(key) : String(key);
}

function plainScalar({ type, value }: Typed): unknown {
  if (type === "timestamp") return new Date(Number(value));
  if (type === "char") return Number(value) <= 0x10ffff ? String.fromCodePoint(Number(value)) : "\ufffd";
  return typeof value === "bigint" && Number.isSafeInteger(Number(value)) ? Number(value) : value;
}
