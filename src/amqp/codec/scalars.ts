import { Code } from "./format-codes.ts";
import type { TypedValues } from "./values.ts";

export type ScalarType = Exclude<keyof TypedValues, "symbol">;

export interface Scalar<Value> {
  readonly code: number;
  readonly width: number;
  read(bytes: Buffer, at: number): Value;
  write(bytes: Buffer, at: number, value: Value): unknown;
}

type NumberFormat = "UInt8" | "Int8" | "UInt16BE" | "Int16BE" | "UInt32BE" | "Int32BE" | "FloatBE" | "DoubleBE";

function number(code: number, width: number, format: NumberFormat): Scalar<number> {
  const [read, write] = [Buffer.prototype[`read${format}`], Buffer.prototype[`write${format}`]];
  return { code, width, read: (bytes, at) => read.call(bytes, at), write: (bytes, at, n) => write.call(bytes, n, at) };
}

function bigint(code: number, format: "BigUInt64BE" | "BigInt64BE"): Scalar<bigint> {
  const [read, write] = [Buffer.prototype[`read${format}`], Buffer.prototype[`write${format}`]];
  return {
    code,
    width: 8,
    read: (bytes, at) => read.call(bytes, at),
    write: (bytes, at, n) => write.call(bytes, n, at),
  };
}

function opaque(code: number, width: number): Scalar<Uint8Array> {
  return {
    code,
    width,
    read: (bytes, at) => bytes.subarray(at, at + width),
    write: (bytes, at, value) => bytes.set(value, at),
  };
}

/** The full-width encoding of each fixed-width type (AMQP 1.0 §1.6). */
export const SCALARS: { readonly [Type in ScalarType]: Scalar<TypedValues[Type]> } = {
  ubyte: number(Code.ubyte, 1, "UInt8"),
  ushort: number(Code.ushort, 2, "UInt16BE"),
  uint: number(Code.uint, 4, "UInt32BE"),
  ulong: bigint(Code.ulong, "BigUInt64BE"),
  byte: number(Code.byte, 1, "Int8"),
  short: number(Code.short, 2, "Int16BE"),
  int: number(Code.int, 4, "Int32BE"),
  long: bigint(Code.long, "BigInt64BE"),
  float: number(Code.float, 4, "FloatBE"),
  double: number(Code.double, 8, "DoubleBE"),
  decimal32: opaque(Code.decimal32, 4),
  decimal64: opaque(Code.decimal64, 8),
  decimal128: opaque(Code.decimal128, 16),
  char: number(Code.char, 4, "UInt32BE"),
  timestamp: bigint(Code.timestamp, "BigInt64BE"),
  uuid: {
    code: Code.uuid,
    width: 16,
    read: (bytes, at) => bytes.toString("hex", at, at + 16).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"),
    write: (bytes, at, value) => bytes.write(value.replaceAll("-", ""), at, 16, "hex"),
  },
};
