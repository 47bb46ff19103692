import { median } from "../support/loads.mjs";

const WARM_UP_MS = 3000;
const TURNS = { count: 7, lengthMs: 1000 };

/** By the function that starts them. A broker serves one case after another, so it is warm from then on. */
const brokers = new Map();

/** The sides take turns, each going first as often as the others, and every figure is a median over the turns. */
export async function contest({ sides, workload = {}, turns = TURNS }) {
  await stopBrokers(sides);
  const entries = [];
  for (const { name, start, drive } of sides) {
    const isNew = !brokers.has(start);
    if (isNew) brokers.set(start, await start());
    const broker = brokers.get(start);
    const load = await drive(broker, workload);
    await load.run(load.warmUpMs ?? (isNew ? broker.warmUpMs : undefined) ?? WARM_UP_MS);
    entries.push({ name, broker, load, rounds: [], cpuSeconds: 0 });
  }
  for (let turn = 0; turn < turns.count; turn++) {
    for (const index of entries.keys()) {
      const entry = entries[(index + turn) % entries.length];
      const before = entry.broker.cpuSeconds();
      entry.rounds.push(await entry.load.run(turns.lengthMs));
      entry.cpuSeconds += entry.broker.cpuSeconds() - before;
    }
  }
  for (const { load } of entries) await load.close();
  return entries.map((entry) => summarize(entry, entries[0]));
}

/** All but those that these sides need. */
export async function stopBrokers(sides = []) {
  for (const [start, broker] of brokers) {
    if (sides.some((side) => side.start === start)) continue;
    brokers.delete(start);
    await broker.stop();
  }
}

function summarize({ name, rounds, cpuSeconds }, first) {
  const middle = (key) => median(rounds.map((round) => round[key]));
  const ratios = rounds.map(({ perSecond }, turn) => first.rounds[turn].perSecond / perSecond).sort((a, b) => a - b);
  return {
    name,
    perSecond: middle("perSecond"),
    p50Ms: middle("p50Ms"),
    p99Ms: middle("p99Ms"),
    cpuMicros: (cpuSeconds * 1e6) / rounds.reduce((sum, { calls }) => sum + calls, 0),
    ratio: { median: median(ratios), low: ratios[ratios.length >> 2], high: ratios.at(-1 - (ratios.length >> 2)) },
  };
}
