import { Code } from "./format-codes.ts";
import { SCALARS, type Scalar } from "./scalars.ts";
import { AmqpArray, type AmqpValue, Described, Typed, type TypeName, textOf } from "./values.ts";
import type { Writer } from "./writer.ts";

export function encodeValue(writer: Writer, value: AmqpValue): void {
  if (value === null) writer.null();
  else if (typeof value === "boolean") writer.boolean(value);
  else if (typeof value === "string") writer.string(value);
  else if (value instanceof Uint8Array) writer.binary(value);
  else if (value instanceof Typed && value.type === "symbol") writer.symbol(String(value.value));
  else if (value instanceof Described) {
    writer.byte(Code.described);
    encodeValue(writer, value.descriptor);
    encodeValue(writer, value.value);
  } else {
    const type = typeOf(value);
    writer.byte(Code[type]);
    encodeAs(writer, type, value);
  }
}

function typeOf(value: Typed | AmqpArray | AmqpValue[] | Map<AmqpValue, AmqpValue>): TypeName {
  if (value instanceof Typed) return value.type;
  if (value instanceof AmqpArray) return "array";
  return Array.isArray(value) ? "list" : "map";
}

/** Writes what follows the type's widest format code. The items of an array share that code (§1.2). */
function encodeAs(writer: Writer, type: TypeName, value: AmqpValue): void {
  switch (type) {
    case "null":
      break;
    case "boolean":
      writer.byte(value ? 1 : 0);
      break;
    case "binary":
    case "string":
    case "symbol": {
      const bytes = value instanceof Uint8Array ? value : Buffer.from(textOf(value) ?? "");
      writer.uint32(bytes.length);
      writer.raw(bytes);
      break;
    }
    case "list":
      encodeItems(writer, value as AmqpValue[]);
      break;
    case "map":
      encodeItems(writer, [...(value as Map<AmqpValue, AmqpValue>)].flat());
      break;
    case "array":
      encodeArray(writer, value as AmqpArray);
      break;
    default: {
      const scalar: Scalar<Typed["value"]> = SCALARS[type];
      const start = writer.claim(scalar.width);
      scalar.write(writer.bytes, start, (value as Typed).value);
    }
  }
}

function encodeItems(writer: Writer, items: readonly AmqpValue[]): void {
  const start = writer.beginCompound(items.length);
  for (const item of items) encodeValue(writer, item);
  writer.endCompound(start);
}

function encodeArray(writer: Writer, { type, items, descriptor }: AmqpArray): void {
  const start = writer.beginCompound(items.length);
  if (descriptor !== undefined) {
    writer.byte(Code.described);
    encodeValue(writer, descriptor);
  }
  writer.byte(Code[type]);
  for (const item of items) encodeAs(writer, type, item);
  writer.endCompound(start);
}
