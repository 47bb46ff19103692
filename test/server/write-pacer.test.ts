import { Duplex } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { drive } from "../../src/io/stream-driver.ts";
import { times } from "../support/scene.ts";

const MIB = Buffer.alloc(1024 ** 2);

/** A stream that takes whatever it is given at once, and a connection that only counts its drains. */
function driven() {
  const end = { written: [], drains: 0, transport: undefined };
  const write = (bytes, _, done) => {
    end.written.push(bytes.length);
    done();
  };
  drive(new Duplex({ read() {}, write }), (transport) => {
    end.transport = transport;
    return { onTransportDrained: () => end.drains++, onTransportClosed() {} };
  });
  return end;
}

test("large writes to many connections are spread over turns, in order, and small ones do not wait", async () => {
  const [ends, bystander] = [times(12, driven), driven()];
  const served = () => ends.filter(({ written }) => written.length > 0).length;
  const hadRoom = ends.map(({ transport }) => transport.write(MIB));
  expect(hadRoom).toEqual(times(12, (index) => index < 4));
  ends[11].transport.write(Buffer.alloc(8));
  bystander.transport.write(Buffer.alloc(8));
  expect([served(), bystander.written]).toEqual([4, [8]]);
  await nextTurn();
  expect(served()).toBe(8);
  await nextTurn();
  expect(ends[11]).toMatchObject({ written: [MIB.length, 8], drains: 1 });
});
