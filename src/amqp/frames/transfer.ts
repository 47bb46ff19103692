import { uint } from "../codec/fields.ts";
import { Code } from "../codec/format-codes.ts";
import type { Reader } from "../codec/reader.ts";
import type { Writer } from "../codec/writer.ts";
import { DecodeError } from "../errors.ts";
import { type DeliveryState, deliveryState } from "./outcomes.ts";

// AMQP 1.0 §2.7.5, without a table: every message is read and written through here.

const TRANSFER_CODE = 0x14;

/** The most that `writeTransfer` writes. */
export const MAX_TRANSFER_BYTES = 25;

export interface Transfer {
  readonly handle: number;
  readonly deliveryId: number | undefined;
  readonly settled: boolean;
  readonly more: boolean;
  readonly state: DeliveryState | undefined;
  readonly aborted: boolean;
}

export function isTransfer(descriptor: number | string): boolean {
  return descriptor === TRANSFER_CODE || descriptor === "amqp:transfer:list";
}

/** Reads what follows the descriptor, and leaves the reader at the payload. */
export function readTransfer(reader: Reader): Transfer {
  const frameEnd = reader.end;
  const count = reader.enterList();
  const handle = count > 0 ? reader.unsigned() : undefined;
  if (handle === undefined) throw new DecodeError("transfer needs its handle");
  const deliveryId = count > 1 ? uint.read(reader) : undefined;
  if (count > 2) reader.skip(); // delivery-tag
  if (count > 3) reader.skip(); // message-format
  const settled = count > 4 && reader.boolean() === true;
  const more = count > 5 && reader.boolean() === true;
  if (count > 6) reader.skip(); // rcv-settle-mode
  const state = count > 7 && !reader.skipNull() ? deliveryState.read(reader) : undefined;
  if (count > 8) reader.skip(); // resume
  const aborted = count > 9 && reader.boolean() === true;
  reader.leave(frameEnd);
  return { handle, deliveryId, settled, more, state, aborted };
}

export function writeTransfer(writer: Writer, handle: number, id: number, settled: boolean, more: boolean): void {
  writer.descriptor(TRANSFER_CODE);
  writer.byte(Code.list8);
  const sizeAt = writer.claim(1);
  writer.byte(6);
  writer.uint(handle);
  writer.uint(id);
  // The tag only has to be unique among unsettled deliveries, as the id is.
  writer.byte(Code.binary8);
  writer.byte(4);
  writer.uint32(id);
  writer.uint(0); // message-format
  writer.boolean(settled);
  writer.boolean(more);
  writer.bytes[sizeAt] = writer.length - sizeAt - 1;
}
