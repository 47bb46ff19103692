import { hash } from "node:crypto";
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { serialize } from "node:v8";
import { crc32 } from "node:zlib";
import { expect, onTestFinished } from "vitest";
import { openLocalStore } from "../../src/store/local/open.ts";
import type { Change } from "../../src/store/store.ts";
import { applied, type Model, modelOf } from "../store/model.ts";
import { add, commit, dice, saveQueue, scratchFolder } from "../store/support.ts";
import { Disk, type Image, readImage, type Survives, writeImage } from "./disk.ts";
import { type Event, trace } from "./trace.ts";

export const SEED = Number(process.env.SEED ?? 1);
export const DATA = "data";

type Step = Change[] | "stop" | "raise the flag";

interface RunOptions {
  checkpointBytes?: number;
  maxFileBytes?: number;
  /** A fault, in the words of strace's `--inject`. */
  inject?: string;
}

/** What a power cut leaves, and what the store may hold then: the acknowledged commits, and perhaps one more. */
export interface Cut {
  place: string;
  image: Image;
  allowed: Model[];
  mustHaveFlag: boolean;
}

/** The writes of real store processes that ran on one disk, one after the other. */
export class Recording {
  events: Event[] = [];
  readonly #root = realpathSync(scratchFolder());
  readonly #steps: Step[] = [];
  readonly #image: Image;
  readonly #model: Model;

  constructor(image: Image = new Map(), model: Model = {}) {
    [this.#image, this.#model] = [image, model];
    writeImage(this.#root, image);
  }

  /** Returns, for each step, whether it succeeded. */
  run(steps: Step[], { checkpointBytes, maxFileBytes, inject }: RunOptions = {}) {
    const plan = join(scratchFolder(), "plan");
    writeFileSync(plan, serialize({ folder: join(this.#root, DATA), checkpointBytes, steps }));
    const limit = maxFileBytes ? ["prlimit", `--fsize=${maxFileBytes}`] : [];
    const command = [...limit, process.execPath, join(import.meta.dirname, "store-process.mjs"), plan];
    const events = trace(this.#root, command, inject ? [`--inject=${inject}`] : []);
    this.events.push(...events);
    this.#steps.push(...steps);
    this.#checkComplete();
    const answers = events.filter(isAnswer);
    expect(answers).toHaveLength(steps.length);
    return answers.map(({ text }) => text === "acknowledged");
  }

  /** After each event, several of the disks that a power cut could leave. */
  *cuts(): Iterable<Cut> {
    const disk = new Disk(this.#image);
    const roll = dice(SEED);
    const steps = this.#steps.values();
    let step: Step;
    let allowed = [this.#model];
    let mustHaveFlag = false;
    for (const [index, event] of this.events.entries()) {
      if (event.kind !== "print") disk.apply(event);
      else if (event.text === "begun") {
        step = steps.next().value;
        if (Array.isArray(step)) allowed = [allowed[0], applied(allowed[0], step)];
        continue;
      } else {
        allowed = [allowed.at(event.text === "acknowledged" ? -1 : 0)];
        mustHaveFlag ||= step === "raise the flag";
      }
      // The answer that follows has the same disk, and allows less.
      if (isAnswer(this.events[index + 1])) continue;
      for (const [name, survives] of disk.isSynced ? [["all", () => true]] : survivors(disk, roll)) {
        const place = `seed ${SEED}, event ${index} (${event.kind} ${"path" in event ? event.path : event.text}), keeping ${name}`;
        yield { place, image: disk.after(survives), allowed, mustHaveFlag };
      }
    }
  }

  lastCut(place = /./) {
    let last: Cut;
    for (const cut of this.cuts()) if (place.test(cut.place)) last = cut;
    return last;
  }

  /** Opens the store after every cut. One in four must also take a commit, and have it after a restart. */
  async checkCuts() {
    // The syncs of these stores prove nothing, and in memory they cost nothing.
    const root = mkdtempSync("/dev/shm/homeward-power-cut-");
    onTestFinished(() => rmSync(root, { recursive: true, force: true }));
    const folder = join(root, DATA);
    const seen = new Set<string>();
    for (const { place, image, allowed, mustHaveFlag } of this.cuts()) {
      const identity = hash("sha1", JSON.stringify([digestsOf(image), allowed, mustHaveFlag]));
      if (seen.has(identity)) continue;
      seen.add(identity);
      rmSync(folder, { recursive: true, force: true });
      writeImage(root, image);
      await checkStore(folder, allowed, mustHaveFlag, seen.size % 4 === 0).catch((error) => {
        error.message = `${place}: ${error.message}`;
        throw error;
      });
    }
    expect(seen.size).toBeGreaterThan(10);
  }

  /** A write that the trace missed would make the test worthless. Only LMDB's lock files are written through a map. */
  #checkComplete() {
    const disk = new Disk(this.#image);
    for (const event of this.events) if (event.kind !== "print") disk.apply(event);
    const comparable = (image: Image) => digestsOf(image).filter(([path]) => !path.endsWith("-lock"));
    expect(comparable(disk.after(() => true))).toEqual(comparable(readImage(this.#root)));
  }
}

function isAnswer(event?: Event): event is Extract<Event, { kind: "print" }> {
  return event?.kind === "print" && event.text !== "begun";
}

function digestsOf(image: Image) {
  return Array.from(image, ([path, bytes]) => [path, bytes && `${bytes.length} ${crc32(bytes)}`]).sort();
}

/** Which of the unsynced parts to keep, counted in the order in which the disk asks. */
function survivors(disk: Disk, roll: (bound: number) => number): [string, Survives][] {
  let count = 0;
  disk.after(() => ++count > 0);
  const one = roll(count || 1);
  const rules = {
    all: () => true,
    none: () => false,
    "a random half": () => roll(2) === 0,
    "the first parts": (index) => index < one,
    "the last parts": (index) => index > one,
    "all but one": (index) => index !== one,
  };
  return Object.entries(rules).map(([name, rule]) => {
    let index = 0;
    return [name, () => rule(index++)];
  });
}

async function checkStore(folder: string, allowed: Model[], mustHaveFlag: boolean, goesOn: boolean) {
  const further = [saveQueue(999, "further"), add(999, 1)];
  const found = await using(folder, async (store) => {
    const model = modelOf(store);
    if (!isDeepStrictEqual(model, allowed[1])) expect(model).toEqual(allowed[0]);
    if (mustHaveFlag) expect(store.overrun.isRaised, "the flag").toBe(true);
    if (goesOn) await commit(store, further);
    return model;
  });
  if (goesOn) expect(await using(folder, modelOf)).toEqual(applied(found, further));
}

async function using(folder: string, action) {
  const store = await openLocalStore(folder);
  try {
    return await action(store);
  } finally {
    await store.close();
  }
}

export function modelIn(image: Image): Promise<Model> {
  const root = scratchFolder();
  writeImage(root, image);
  return using(join(root, DATA), modelOf);
}
