// Homeward's client, driven by NodeClient.java: one JSON call on each line of stdin, one answer on each of stdout.
import { createInterface } from "node:readline";
import { connect } from "homeward";

// The tests cause failures on purpose, and check them from the other end.
const client = await connect(process.argv[2], { application: process.argv[3], onError: () => {} });

const handled = [];
const gates = new Map();

/** What a slow request waits for. It may be opened before the request comes. */
function gateOf(body) {
  if (!gates.has(body)) {
    let open;
    const opened = new Promise((resolve) => {
      open = resolve;
    });
    gates.set(body, { open, opened });
  }
  return gates.get(body);
}

const handlers = {
  answer: ({ body }) => `re: ${body}`,
  echo: ({ body }) => body,
  mirror: ({ body, properties }, reply) => {
    reply.properties = properties;
    return body;
  },
  map: ({ body }) => new Map(Object.entries({ sku: body, count: 2, price: 4.2, id: 7203086877212508601n })),
  fail: ({ body }) => {
    throw new Error(`cannot handle ${body}`);
  },
  scripted: async (request) => {
    handled.push(request);
    if (request.body.startsWith("throw")) handlers.fail(request);
    if (request.body.startsWith("slow")) await gateOf(request.body).opened;
    return handlers.answer(request);
  },
  words: async function* ({ body }) {
    yield* body.split(" ");
  },
};

const heard = [];

const operations = {
  request: ({ address, body, options }) => client.request(address, body, options).then(describe),
  send: ({ address, body, options }) => client.send(address, body, options),
  respond: ({ address, handler, options }) => client.respond(address, handlers[handler], options).then(() => ({})),
  receive: ({ address, options }) => receive(address, options).then(describe),
  requestMany: async ({ address, body, options }) => bodiesOf(await client.requestMany(address, body, options)),
  publish: ({ address, body, options }) => client.publish(address, body, options),
  subscribe: ({ address, options }) => client.subscribe(address, (one) => heard.push(one), options).then(() => ({})),
  heard: () => bodiesOf(heard),
  handled: () => bodiesOf(handled),
  finish: ({ body }) => gateOf(body).open(),
  reconnects: () => ({ body: client.stats.reconnects }),
};

function bodiesOf(messages) {
  return { body: messages.map(({ body }) => body) };
}

async function receive(address, options) {
  let consuming;
  const message = await new Promise((resolve, reject) => {
    consuming = client.consume(address, resolve, options);
    consuming.catch(reject);
  });
  await (await consuming).close();
  return message;
}

function describe(message) {
  const { body, messageId, correlationId, replyTo, subject, properties, annotations, priority, persistent } = message;
  return { body, messageId, correlationId, replyTo, subject, properties, annotations, priority, persistent };
}

// JSON has no bytes and no 64-bit integers.
function fromJson(_key, value) {
  return typeof value?.$bytes === "string" ? Buffer.from(value.$bytes, "base64") : value;
}

function toJson(key, value) {
  if (this[key] instanceof Uint8Array) return { $bytes: Buffer.from(this[key]).toString("base64") };
  return typeof value === "bigint" ? `${value}n` : value;
}

async function perform({ id, operation, ...call }) {
  try {
    return { id, result: await operations[operation](call) };
  } catch (error) {
    return { id, error: { code: error.code, message: error.message } };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  void perform(JSON.parse(line, fromJson)).then((answer) => console.log(JSON.stringify(answer, toJson)));
}
await client.close();
