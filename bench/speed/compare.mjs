import { median } from "../support/loads.mjs";

const WARM_UP_MS = 3000;
const TURNS = { count: 7, lengthMs: 1000 };

/** The running brokers, by the function that starts them. A broker serves one case after another. */
const brokers = new Map();

/**
 * Every figure is a median over all turns. One process can be a fifth faster than the next, so to see a small difference
 * takes several `starts`.
 */
export async function compareBrokers({ sides, workload = {}, turns = TURNS, starts = 1 }) {
  const entries = sides.map((side) => ({ ...side, rounds: [], cpuSeconds: 0 }));
  for (let start = 0; start < starts; start++) {
    await stopBrokers(start === 0 ? sides : []);
    await runRounds(start % 2 ? entries.toReversed() : entries, workload, turns);
  }
  return entries.map((entry) => summarize(entry, entries[0]));
}

/** Runs the sides in alternation, rotating which goes first. */
async function runRounds(entries, workload, turns) {
  const runners = [];
  for (const entry of entries) runners.push(await warmUp(entry, workload));
  for (let turn = 0; turn < turns.count; turn++) {
    for (const index of runners.keys()) {
      const { entry, broker, load } = runners[(index + turn) % runners.length];
      const before = broker.cpuSeconds();
      entry.rounds.push(await load.run(turns.lengthMs));
      entry.cpuSeconds += broker.cpuSeconds() - before;
    }
  }
  for (const { load } of runners) await load.close();
}

/** RabbitMQ sometimes leaves its first calls unanswered, and is then started again. */
async function warmUp(entry, workload, attempts = entry.name === "RabbitMQ" ? 3 : 1) {
  if (!brokers.has(entry.start)) brokers.set(entry.start, await entry.start());
  const broker = brokers.get(entry.start);
  try {
    const load = await entry.drive(broker, workload);
    await load.run(load.warmUpMs ?? broker.warmUpMs ?? WARM_UP_MS);
    return { entry, broker, load };
  } catch (cause) {
    const failure = new Error(`${entry.name} failed in its warm-up: ${cause.message}`, { cause });
    if (attempts === 1) throw failure;
    console.error(`${failure.message}; starting it again`);
    brokers.delete(entry.start);
    await broker.stop();
    return warmUp(entry, workload, attempts - 1);
  }
}

/** Stops all brokers but those that these sides need. */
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
