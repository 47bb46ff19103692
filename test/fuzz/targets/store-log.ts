import assert from "node:assert";
import { mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { LOG_FILE } from "../../../src/store/data-folder.ts";
import { LOG_BYTES } from "../../../src/store/local/file-log.ts";
import { LABEL_BYTES, labelOf } from "../../../src/store/local/log-label.ts";
import { LENGTH_BYTES, readLog } from "../../../src/store/local/log-reader.ts";
import { openLocalStore } from "../../../src/store/local/open.ts";
import { NONCE_AT, NONCE_BYTES } from "../../../src/store/log/records.ts";
import { LogTail } from "../../../src/store/snapshots/log-tail.ts";
import { add, commit, remove, saveQueue } from "../../store/support.ts";
import { withMemoryLimit } from "../oracles.ts";
import { variantsBy } from "../variants.ts";

// An input is damage to a real store's log, three bytes at a time: an offset, and the bits to flip there.
// Without any bits, the sector at that offset becomes zeros.

const FLIP_BYTES = 3;
const MAX_FLIPS = 32;
const SECTOR_BYTES = 512;
const USED_BYTES = 4096;

const newFolder = () => mkdtempSync(join(tmpdir(), "homeward-fuzz-"));

const whole = await usedLog();
const nonce = whole.subarray(LENGTH_BYTES + NONCE_AT).subarray(0, NONCE_BYTES);
const written = [...readLog(whole, nonce, assert.fail)];
assert.equal(written.length, 7);

export const fuzz = withMemoryLimit((input) => {
  const bytes = Buffer.from(whole);
  for (let at = 0; at + FLIP_BYTES <= Math.min(input.length, MAX_FLIPS * FLIP_BYTES); at += FLIP_BYTES) {
    const place = input.readUInt16BE(at) % USED_BYTES;
    const sector = place - (place % SECTOR_BYTES);
    if (input[at + 2] === 0) bytes.fill(0, sector, sector + SECTOR_BYTES);
    bytes[place] ^= input[at + 2];
  }
  // A record's version is outside its checksum, and version 1 has the same layout.
  const isIntact = ({ end }, index: number) => {
    const start = written[index - 1]?.end ?? 0;
    const record = Buffer.from(bytes.subarray(start, end));
    if (record[LENGTH_BYTES] === 1) record[LENGTH_BYTES] = whole[start + LENGTH_BYTES];
    return record.equals(whole.subarray(start, end));
  };
  const intact = written.filter(isIntact);
  // Damage that leaves no later record cannot be told from a torn write.
  const expected = {
    commits: intact.map(({ commit }) => commit),
    isDamaged: intact.some((one, at) => one !== written[at]),
  };

  const damage = [];
  const commits = Array.from(
    readLog(bytes, nonce, (found) => damage.push(found)),
    ({ commit }) => commit,
  );
  assert.deepStrictEqual({ commits, isDamaged: damage.length > 0 }, expected, "a start read something else");

  const tail = tailOf(bytes);
  assert.deepStrictEqual(
    { commits: tail.commits, isDamaged: tail.damage.length > 0 },
    expected,
    "a salvage read something else",
  );
});

function tailOf(bytes: Buffer) {
  const folder = newFolder();
  try {
    writeFileSync(join(folder, LOG_FILE), Buffer.concat([labelOf(undefined, nonce), bytes]));
    truncateSync(join(folder, LOG_FILE), LOG_BYTES);
    const tail = new LogTail(folder, nonce);
    tail.close();
    return tail;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** The start of a log with shared bodies, before the remains of a longer, older generation. */
async function usedLog() {
  const folder = newFolder();
  const earlier = await openLocalStore(folder);
  for (let at = 1; at <= 20; at++) await commit(earlier, [saveQueue(1), add(1, at, "older".padEnd(50))]);
  await earlier.close();
  const store = await openLocalStore(folder);
  await commit(store, [saveQueue(2, "käse")]);
  for (let at = 21; at <= 23; at++) {
    const shared = Buffer.alloc(200 * (at - 20), `${at}`);
    await commit(store, [add(1, at, shared), add(2, at, shared)]);
    await commit(store, [remove(1, at)]);
  }
  const bytes = readFileSync(join(folder, LOG_FILE)).subarray(LABEL_BYTES, LABEL_BYTES + USED_BYTES);
  await store.close();
  rmSync(folder, { recursive: true });
  return bytes;
}

const bitFlip = (offset: number, bits: number) => Buffer.of(offset >> 8, offset & 0xff, bits);

/** A record's structure is at its start, so flip bits there. */
export const variants = variantsBy((input, random) => {
  const offset = random.pick([0, ...written.map(({ end }) => end)]) + random.between(0, random.pick([4, 40]));
  return Buffer.concat([input, bitFlip(offset, random.pick([1 << random.between(0, 7), random.between(0, 255)]))]);
});

export const words = written.map(({ end }) => bitFlip(end + LENGTH_BYTES - 1, 1));

export const seeds = () => [Buffer.alloc(0), bitFlip(0, 0), bitFlip(written.at(-1).end - 1, 1)];
