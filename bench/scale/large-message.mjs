import assert from "node:assert";
import { command, startHomeward } from "../support/homeward.mjs";
import { slowestCallMs } from "./measures.mjs";

export async function* largeMessage(share) {
  const mebibytes = 60 * share;
  const body = Buffer.alloc(mebibytes * 1024 ** 2, 0xff);
  const broker = await startHomeward();
  yield { what: "Message size", value: mebibytes, unit: "MiB" };

  for (const kind of ["non-persistent", "persistent"]) {
    // Sender and receiver are processes of their own, so that they do not hold up the caller.
    const passOne = async () => {
      const sender = command(
        "send",
        "large",
        "--url",
        broker.url,
        ...(kind === "persistent" ? [] : ["--no-persistent"]),
      );
      sender.child.stdin.end(body);
      await sender.exited;
      const receiver = command("receive", "large", "--url", broker.url, "--count", "1");
      let bytes = 0;
      for await (const chunk of receiver.child.stdout) bytes += chunk.length;
      assert.equal(bytes, body.length);
    };
    const passThree = async () => {
      for (let turn = 0; turn < 3; turn++) await passOne();
    };
    const value = await slowestCallMs(broker, passThree);
    yield { what: `Slowest small call while three ${kind} ones pass`, value, unit: "ms", atMost: 250 };
  }
  await broker.stop();
}
