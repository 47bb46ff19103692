import assert from "node:assert";
import { ftruncateSync, mkdtempSync, openSync, readFileSync, rmSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DataFolderError } from "../../../src/store/data-folder-error.ts";
import { sequenceOf } from "../../../src/store/layouts.ts";
import { Damage, FatalDamage } from "../../../src/store/lmdb/reading/damage.ts";
import { readHeaders } from "../../../src/store/lmdb/reading/header.ts";
import { StoreFile } from "../../../src/store/lmdb/reading/store-file.ts";
import { openLocalStore } from "../../../src/store/local/open.ts";
import { CheckedRows } from "../../../src/store/snapshots/checked-rows.ts";
import { add, commit, remove, saveQueue, storeFile } from "../../store/support.ts";
import { unlessRefused, withMemoryLimit } from "../oracles.ts";
import { variantsBy } from "../variants.ts";

// An input is damage to a real store's file, four bytes at a time: a page, an offset, and the bits to flip there.
// Without any bits, the file is cut off at that place.

const FLIP_BYTES = 4;
const MAX_FLIPS = 32;
const CHECKPOINT_EACH_COMMIT = 1;
const TRANSACTION_AT = 152;

const BODIES = Array.from({ length: 16 }, (_, at) => `${at}`.padEnd(at % 9 === 1 ? 5000 : 600, "."));
const SHARED = Buffer.from("for two queues".padEnd(100, "."));

const { file, whole } = await usedFile();
const { pageBytes } = readHeaders(file)[0];
const pageCount = whole.length / pageBytes;
const original = read().rows;

export const fuzz = withMemoryLimit((input) => {
  const bytes = Buffer.from(whole);
  let length = bytes.length;
  for (let at = 0; at + FLIP_BYTES <= Math.min(input.length, MAX_FLIPS * FLIP_BYTES); at += FLIP_BYTES) {
    const place = (input[at] % pageCount) * pageBytes + (input.readUInt16BE(at + 1) % pageBytes);
    if (input[at + 3] === 0) length = Math.min(length, place);
    bytes[place] ^= input[at + 3];
  }
  writeSync(file, bytes, 0, length, 0);
  ftruncateSync(file, length);

  // A changed digit makes it the store of a newer release.
  const found = unlessRefused(DataFolderError, () => unlessRefused(FatalDamage, read));
  if (found === undefined) return;
  // The headers have no checksum. A change to their order shows in other pages, and a second change can hide that.
  const isReordered = [0, pageBytes].some((at) => bytes[at + TRANSACTION_AT] !== whole[at + TRANSACTION_AT]);
  const mayPass = isReordered && input.length >= 2 * FLIP_BYTES;
  if (found.isIntact && !mayPass) assert.deepStrictEqual(found.rows, original, "the damage went unnoticed");
  for (const { key, value } of found.rows.filter(({ table }) => table === "messages")) {
    assert.equal(value.toString(), BODIES[sequenceOf(key) - 1], "salvage made a message up");
  }
  for (const { value } of found.rows.filter(({ table }) => table === "bodies")) {
    assert(SHARED.equals(value), "salvage made a shared body up");
  }
});

/** Reads as a salvage does, going on past any damage. */
function read() {
  let isIntact = true;
  const onDamage = (damage) => {
    assert(damage instanceof Damage);
    isIntact = false;
  };
  const rows = [...new CheckedRows(new StoreFile("folder", file, readHeaders(file), onDamage), onDamage)];
  return { rows, isIntact };
}

/** A store file with branches, large values and free pages. It is open and unlinked, so nothing is left to clean up. */
async function usedFile() {
  const folder = mkdtempSync(join(tmpdir(), "homeward-fuzz-"));
  const store = await openLocalStore(folder, CHECKPOINT_EACH_COMMIT);
  const adds = BODIES.slice(0, 14).map((body, at) => add(1, at + 1, body));
  await commit(store, [saveQueue(1), saveQueue(2, "käse"), { kind: "note", key: "identity", value: "me" }, ...adds]);
  await commit(store, [remove(1, 2), add(2, 15, BODIES[14])]);
  await commit(store, [remove(1, 5), add(2, 16, BODIES[15])]);
  await commit(store, [add(1, 17, SHARED), add(2, 17, SHARED)]);
  await store.close();
  const opened = { file: openSync(storeFile(folder), "r+"), whole: readFileSync(storeFile(folder)) };
  rmSync(folder, { recursive: true });
  return opened;
}

const bitFlip = (page: number, offset: number, bits: number) => Buffer.of(page, offset >> 8, offset & 0xff, bits);

/** A page's structure is near its two ends, so flip bits there. */
export const variants = variantsBy((input, random) => {
  const offset = random.pick([random.between(0, 160), pageBytes - random.between(1, 400)]);
  const bits = random.pick([1 << random.between(0, 7), random.between(1, 255)]);
  return Buffer.concat([input, bitFlip(random.between(0, pageCount - 1), offset, bits)]);
});

export const words = [bitFlip(0, TRANSACTION_AT, 1), bitFlip(1, TRANSACTION_AT, 1)];

export const seeds = () => [Buffer.alloc(0), bitFlip(pageCount - 1, 0, 0), bitFlip(2, pageBytes - 1, 1)];
