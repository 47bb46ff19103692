// A second process on a data folder. It answers each line of input with a line of output.
import { createInterface } from "node:readline";
import { openLocalStore } from "../../dist/store/local/open.js";

let store;
const commands = {
  async open() {
    store = await openLocalStore(process.argv[2]);
  },
  /** Commits one message of each size, at the sequences that follow `after`. */
  add(after, ...sizes) {
    const changes = sizes.map((sizeBytes, index) => ({
      kind: "add",
      queueId: 1,
      entry: {
        sequence: after + index + 1,
        priority: 4,
        sizeBytes,
        expiresAtMs: Infinity,
        deliveryCount: 0,
        availableAtMs: 0,
      },
      message: Buffer.alloc(sizeBytes),
    }));
    changes.push({ kind: "save-queue", queue: { id: 1, name: "orders", deliveryHorizon: 0 } });
    return new Promise((resolve, reject) => store.commit(changes, (error) => (error ? reject(error) : resolve())));
  },
  close: () => store.close(),
  ping() {},
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...numbers] = line.split(" ");
  try {
    await commands[name](...numbers.map(Number));
    console.log("ok");
  } catch (error) {
    console.log(error.message);
  }
}
