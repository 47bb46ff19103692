/** Bugs that the simulation must find. Each is put in as it is bundled, where `file` has the text `sound`. */
export const PLANTS = {
  "accept-before-sync": {
    file: "src/engine/queue/intake.ts",
    sound: "this.#committing++;",
    broken: "this.#committing++; receipt.confirm(); receipt = { ...receipt, confirm() {}, refuse() {} };",
  },
  "no-deduplication": {
    file: "src/peers/forward/inbox.ts",
    sound: "if (!this.#isNew(arrival)) return undefined;",
    broken: "",
  },
  "forget-sequences": {
    file: "src/peers/forward/inbox.ts",
    sound: "noted?.nonce === nonce ? noted.upTo : 0",
    broken: "0",
  },
  "no-pinning": {
    file: "src/peers/forward/pins.ts",
    sound: "this.#pins.find(({ upTo }) => sequence <= upTo)?.hop ?? this.#hop",
    broken: "this.#hop",
  },
  "split-transaction": {
    file: "src/engine/transaction.ts",
    sound: "for (const delivery of this.#accepted) delivery.unstore();",
    broken: "",
  },
  "no-redelivered-mark": {
    file: "src/engine/queue/shelf.ts",
    sound: "mayHaveBeenSeen ? 1 : 0",
    broken: "0",
  },
  "forget-failed-commit": {
    file: "src/engine/journal.ts",
    sound: "arrears.add(batch.binding);",
    broken: "",
  },
  "lifetime-restarts": {
    file: "src/engine/queue/consumer.ts",
    sound: "envelope.forHop(lifetimeMs,",
    broken: "envelope.forHop(envelope.ttlMs ?? lifetimeMs,",
  },
};
