import { Random } from "../simulation/random.ts";

export type Edit = (input: Buffer, random: Random) => Buffer;

/** Makes an endless run of inputs, each from one of the `pools` with a few edits. The seed decides them all. */
export function variantsBy(edit: Edit) {
  return function* (pools: Buffer[][], seed: number) {
    const random = new Random(seed);
    for (;;) {
      let input = random.pick(random.pick(pools));
      for (let edits = random.pick([1, 1, 2, 4]); edits > 0; edits--) input = edit(input, random);
      yield input;
    }
  };
}

export function spliced(bytes: Buffer, at: number, removed: number, inserted: Buffer | string) {
  return Buffer.concat([bytes.subarray(0, at), Buffer.from(inserted), bytes.subarray(at + removed)]);
}
