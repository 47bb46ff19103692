export type RefusalReason =
  | "not-found"
  | "invalid-address"
  | "not-allowed"
  | "not-owner"
  | "no-responder"
  | "queue-full"
  | "too-large"
  | "not-stored";

/** An engine's "no". It is an ordinary answer, which each protocol words in its own way. */
export class Refusal {
  readonly reason: RefusalReason;
  readonly detail: string;

  constructor(reason: RefusalReason, detail: string) {
    this.reason = reason;
    this.detail = detail;
  }
}
