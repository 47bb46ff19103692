import { createPrivateKey, generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { get } from "node:https";
import { join } from "node:path";
import { expect, test } from "vitest";
import { echo, failureOf } from "../support/clients.ts";
import { runModule, scratchFolder } from "../support/processes.ts";
import { TLS_FILES, TRUSTING } from "../support/security.ts";
import { clientOf, deadPort, socketBroker } from "../support/socket-broker.ts";

const PEM = { type: "pkcs8", format: "pem" } as const;

function fileWith(contents) {
  const file = join(scratchFolder(), "file.pem");
  writeFileSync(file, contents);
  return file;
}

const encryptedKey = () =>
  fileWith(createPrivateKey(readFileSync(TLS_FILES.key)).export({ ...PEM, cipher: "aes-256-cbc", passphrase: "hush" }));
const newKey = (type, options?) => fileWith(generateKeyPairSync(type, options).privateKey.export(PEM));

test("AMQP and HTTP are both encrypted, and plainPort reaches the same queues", async () => {
  const broker = await socketBroker({ tls: { ...TLS_FILES, plainPort: 0 } });
  expect([broker.url, broker.httpUrl, broker.plainUrl].map((url) => url.split(":")[0])).toEqual([
    "amqps",
    "https",
    "amqp",
  ]);
  await (await broker.connect({ tls: TRUSTING })).respond("quotes", echo);
  expect((await (await clientOf(broker.plainUrl)).request("quotes", "tea")).body).toBe("tea");
  const headers = { connection: "Upgrade", upgrade: "h2c" };
  const [response] = await once(get(`${broker.httpUrl}/healthz`, { ...TRUSTING, headers, agent: false }), "response");
  expect(response.resume().statusCode).toBe(200);
});

test.each([
  [{}, /self.signed certificate/],
  [{ ...TRUSTING, servername: "mq.example.com" }, /mq\.example\.com.*not in the cert/],
])("a client refuses a certificate that it has no reason to trust (%#)", async (tls, reason) => {
  const broker = await socketBroker({ tls: TLS_FILES });
  expect((await failureOf(broker.connect({ tls }))).message).toMatch(reason);
});

test("a client with the wrong scheme for a port is told to think of TLS, in one line", async () => {
  const { url, plainUrl } = await socketBroker({ tls: { ...TLS_FILES, plainPort: 0 }, logLevel: "silent" });
  for (const wrong of [url.replace("amqps:", "amqp:"), plainUrl.replace("amqp:", "amqps:")]) {
    expect((await failureOf(clientOf(wrong))).message).toMatch(/^[^\n]*\bTLS\b[^\n]*$/);
  }
});

test("TLS options that cannot be used reject the connection, and leave nothing running", async () => {
  const result = await runModule(`
    import { connect } from "homeward";
    const options = { tls: { key: "no key" }, connectTimeout: 50 };
    await connect("amqps://127.0.0.1:${await deadPort()}", options).catch(() => console.log("rejected"));
  `);
  expect(result).toMatchObject({ code: 0, stdout: "rejected\n", stderr: "" });
});

test("an encrypted key is opened with its passphrase", async () => {
  const broker = await socketBroker({ tls: { ...TLS_FILES, key: encryptedKey(), passphrase: "hush" } });
  expect((await broker.connect({ tls: TRUSTING })).connected).toBe(true);
});

test.each([
  ["a missing file", () => ({ cert: join(scratchFolder(), "absent") }), /^tls\.cert: .*absent: there is no such file$/],
  ["a folder", () => ({ key: scratchFolder() }), /^tls\.key: .*it is a folder$/],
  ["an empty certificate", () => ({ cert: fileWith("") }), /certificate is not in PEM format$/],
  ["a key for a certificate", () => ({ cert: TLS_FILES.key }), /certificate is not in PEM format$/],
  ["a certificate for a key", () => ({ key: TLS_FILES.cert }), /not a private key in PEM format$/],
  ["another key", () => ({ key: newKey("ec", { namedCurve: "P-256" }) }), /does not belong to the certificate$/],
  ["another kind of key", () => ({ key: newKey("ed25519") }), /does not belong to the certificate$/],
  ["no passphrase", () => ({ key: encryptedKey() }), /tls\.passphrase is missing or wrong$/],
  ["a wrong passphrase", () => ({ key: encryptedKey(), passphrase: "loud" }), /tls\.passphrase is missing or wrong$/],
])("%s stops the start, with the cause", async (_, mistake, complaint) => {
  await expect(socketBroker({ tls: { ...TLS_FILES, ...mistake() } })).rejects.toThrow(complaint);
});
