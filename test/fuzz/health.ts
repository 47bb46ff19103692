import assert from "node:assert";
import { decodeChanges, encodeChanges } from "../../src/store/log/changes.ts";
import { Peer } from "../support/peer.ts";
import { persistent } from "../support/scene.ts";
import type { VirtualBroker } from "../support/virtual-broker.ts";

/** Has every commit pass through the stored format, which a memory store would not. */
export function storeAsBytes({ store }: VirtualBroker) {
  const commit = store.commit.bind(store);
  store.commit = (changes, done) => commit([...decodeChanges(encodeChanges(changes))], done);
}

/** A new client can browse whatever is left in the queues, consumes from some, and gets a message of its own through. */
export function checkServes(broker: VirtualBroker, consumed: string[]) {
  const name = "bystander";
  const peer = new Peer(broker, { containerId: name, heartbeats: false });
  peer.together(() => {
    for (const queue of broker.engine.management.summarizeQueues()) {
      if (queue.depth > 0) peer.receiver(queue.name, { source: { distribution_mode: "copy" } });
    }
    for (const queue of consumed) peer.receiver(queue, { snd_settle_mode: 1 });
  });
  const receiver = peer.receiver(name);
  const sent = peer.sender(name).send(persistent("still there"));
  assert.equal(peer.closeError, undefined);
  assert.equal(sent.outcome, "accepted");
  const received = receiver.take().at(-1);
  assert.equal(received?.message.body, "still there");
  received.accept();
  peer.close();
}
