import { encodeMessage } from "../amqp/message/message.ts";
import type { Properties } from "../amqp/message/sections.ts";

const DIGITS = 8;
const HEX = Buffer.from("0123456789abcdef");
const FILLER = ".";

export const MIN_BODY_BYTES = DIGITS;

/** One run's ids and bodies. Both carry the call's number, and an id also tells this run's messages from any other's. */
export class Stationery {
  readonly blankId: string;
  readonly bodyBytes: number;
  readonly #prefix: string;
  readonly #body: Buffer;

  constructor(run: string, bodyBytes: number) {
    this.#prefix = `ID:${run}`;
    this.blankId = this.#prefix + "#".repeat(DIGITS);
    this.bodyBytes = bodyBytes;
    this.#body = Buffer.alloc(bodyBytes, FILLER);
  }

  idOf(call: number): string {
    return this.#prefix + call.toString(16).padStart(DIGITS, "0");
  }

  callOf(id: string | undefined): number | undefined {
    return id?.startsWith(this.#prefix) ? Number.parseInt(id.slice(this.#prefix.length), 16) : undefined;
  }

  /** Valid until the next is asked for. */
  bodyOf(call: number): Buffer {
    stamp(this.#body, 0, call);
    return this.#body;
  }

  /** A body ends its message, whatever a broker has put before it. */
  bodyIn(message: Buffer): Buffer {
    return message.subarray(-this.bodyBytes);
  }
}

/** All of a message that comes before its body, encoded once. The generator has to be quicker than any broker. */
export class Form {
  readonly #head: Buffer;
  readonly #numberAt: number;

  /** One of the properties is the blank id. */
  constructor({ blankId, bodyBytes }: Stationery, durable: boolean, properties: Omit<Properties, "kind">) {
    const whole = encodeMessage({
      header: { kind: "header", durable },
      properties: { kind: "properties", ...properties },
      body: { kind: "data", bytes: Buffer.alloc(bodyBytes) },
    });
    this.#head = Buffer.from(whole.subarray(0, -bodyBytes));
    this.#numberAt = this.#head.indexOf(blankId) + blankId.length - DIGITS;
  }

  /** Valid until the next is asked for. */
  headOf(call: number): Buffer {
    stamp(this.#head, this.#numberAt, call);
    return this.#head;
  }
}

function stamp(bytes: Buffer, at: number, call: number): void {
  for (let digit = 0; digit < DIGITS; digit++) bytes[at + digit] = HEX[(call >>> (28 - 4 * digit)) & 15] as number;
}
