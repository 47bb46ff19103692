import { setTimeout as sleep } from "node:timers/promises";
import type { Random } from "../simulation/random.ts";
import type { Broker } from "./deployment/broker.ts";
import { type Deployment, JOINER, MEMBERS } from "./deployment/deployment.ts";
import type { Fault } from "./faults.ts";

// Each fault that changes who is a member names the joiner among its servers, so that they run one at a time.

/** A removal waits for every member, and so for the other faults to end. */
const TIMEOUT_MS = 180_000;
const POLL_MS = 200;

async function until(what: string, condition: () => unknown) {
  for (const deadlineMs = performance.now() + TIMEOUT_MS; !(await condition()); await sleep(POLL_MS))
    if (performance.now() > deadlineMs) throw new Error(`${what} did not finish.`);
}

async function join(broker: Broker) {
  broker.start(["--start-empty"]);
  await until(`The start of ${broker.name}`, () => broker.isReady);
}

/** With `killAfterMs`, its process dies on the way, and a stand-in has to go on. */
async function remove({ brokers }: Deployment, broker: Broker, killAfterMs: number | undefined) {
  const { name } = broker;
  const others = MEMBERS.filter((other) => other !== name);
  let turn = 0;
  const ask = () => brokers[others[turn++ % others.length]].callApi(`/api/engines/${name}/removal`, "POST");
  broker.expectExit();
  await until(`The request to remove ${name}`, ask);
  if (killAfterMs !== undefined) await sleep(killAfterMs).then(() => broker.kill());
  await until(`The removal of ${name}`, async () => (await ask())?.done);
  await until(`The exit of ${name}`, () => !broker.isRunning);
}

const killTimeOf = (random: Random) => (random.chance(0.5) ? random.between(0, 2000) : undefined);
const describe = (killAfterMs) => (killAfterMs === undefined ? "" : ` with SIGKILL after ${killAfterMs} ms`);

export function joinAndLeave(random: Random): Fault {
  const killAfterMs = killTimeOf(random);
  return {
    what: `a stay of ${JOINER}, ending in its removal${describe(killAfterMs)}`,
    servers: [JOINER],
    async inject(deployment) {
      await join(deployment.joiner);
      return () => remove(deployment, deployment.joiner, killAfterMs);
    },
  };
}

export function leaveAndRejoin(random: Random, member: string): Fault {
  const killAfterMs = killTimeOf(random);
  return {
    what: `removal of ${member}${describe(killAfterMs)}, and its absence`,
    servers: [JOINER, member],
    removes: member,
    async inject(deployment) {
      const broker = deployment.brokers[member];
      await until(`The start of ${member}`, () => broker.isReady);
      await remove(deployment, broker, killAfterMs);
      return () => join(broker);
    },
  };
}

/** A request that another fault thwarts is not repeated. */
export function moveHomes(random: Random, member: string): Fault {
  const [asked, next] = [random.pick(MEMBERS), random.pick(MEMBERS.filter((other) => other !== member))];
  const moveTo = async (engine: string, broker: Broker) => {
    const names = ((await broker.callApi("/api/queues")) ?? []).map(({ name }) => name);
    for (const name of new Set(["single", ...names.filter((name) => /^\$sys\.durable\.[^@]+$/.test(name))]))
      await broker.callApi(`/api/homes/${encodeURIComponent(name)}/move/${engine}`, "POST");
  };
  return {
    what: `homes on ${member}, and then on ${next}`,
    async inject({ brokers }) {
      await moveTo(member, brokers[asked]);
      return () => moveTo(next, brokers[asked]);
    },
  };
}
