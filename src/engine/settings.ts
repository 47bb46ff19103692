export interface QueueSettings {
  /** Lifetime of messages that bring none; Infinity for none. */
  readonly expiryMs: number;
  readonly replyExpiry: "own" | "inherit";
  readonly noResponder: "wait" | "reject";
  readonly maxMessages: number;
  readonly maxBytes: number;
  readonly overflow: "reject" | "discard-old" | "block";
  readonly maxDeliveries: number;
  readonly redeliveryDelayMs: number;
}

export const DEFAULT_QUEUE_SETTINGS: QueueSettings = {
  expiryMs: Infinity,
  replyExpiry: "own",
  noResponder: "wait",
  maxMessages: Infinity,
  maxBytes: Infinity,
  overflow: "reject",
  maxDeliveries: 10,
  redeliveryDelayMs: 0,
};

export interface EngineSettings {
  readonly name: string;
  readonly autoCreate: boolean;
  readonly replyGraceMs: number;
  readonly maxMessageBytes: number;
  /** By queue name or pattern. A setting that is absent or undefined is left to a wider pattern, or to its default. */
  readonly queues: ReadonlyMap<string, Partial<QueueSettings>>;
}
