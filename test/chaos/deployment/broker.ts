import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { CLI } from "../../support/broker-process.ts";
import type { History } from "../history.ts";

const PRELOAD = new URL("own-address.mjs", import.meta.url).href;
const ENGINE_START_MESSAGES = ["standing in for an engine whose process is gone", "this process has its engine again"];
/** A start may fail in these ways while NATS is out of reach. The manual asks for a supervisor that tries again. */
const CANNOT_JOIN = /NATS|JetStream|opened by another process/;
const RESTART_PAUSE_MS = 1000;
/** Well over `drainTimeout` and the two waits that follow it. */
const STOP_TIMEOUT_MS = 60_000;

export interface BrokerSetup {
  readonly settings: { readonly name: string; readonly httpPort: number };
  /** Where it is reached through the network. */
  readonly url: string;
  readonly ownAddress: string;
  readonly logFolder: string;
  readonly history: History;
}

/** A Homeward process under a supervisor. */
export class Broker {
  readonly name: string;
  readonly url: string;
  isReady = false;
  readonly #setup: BrokerSetup;
  readonly #configFile: string;
  #child: ChildProcess | undefined;
  #isWanted = false;
  #flags: string[] = [];

  constructor(setup: BrokerSetup) {
    this.name = setup.settings.name;
    this.url = setup.url;
    this.#setup = setup;
    this.#configFile = join(tmpdir(), `${this.name}.yaml`);
    writeFileSync(this.#configFile, JSON.stringify(setup.settings));
  }

  get isRunning() {
    return this.#child !== undefined;
  }

  /** The flags hold until it is ready. */
  start(flags: string[] = []) {
    this.#isWanted = true;
    this.#flags = flags;
    this.#spawn();
  }

  /** It is to end by itself, and is not started again. */
  expectExit() {
    this.#isWanted = false;
  }

  async kill(signal: NodeJS.Signals = "SIGKILL") {
    this.#isWanted = false;
    const [child, wasReady] = [this.#child, this.isReady];
    if (child === undefined) return;
    const timeout = setTimeout(() => child.kill("SIGKILL"), STOP_TIMEOUT_MS);
    child.kill(signal);
    const [code, endedBy] = await once(child, "close");
    clearTimeout(timeout);
    if (signal === "SIGTERM" && wasReady && code !== 0)
      this.#recordProcessError(`ended with ${code ?? endedBy} after SIGTERM`);
  }

  freeze() {
    this.#child?.kill("SIGSTOP");
  }

  thaw() {
    this.#child?.kill("SIGCONT");
  }

  /** Calls the HTTP API directly, bypassing the faulty network. Undefined unless it succeeds. */
  callApi(path: string, method = "GET") {
    const url = `http://127.0.0.1:${this.#setup.settings.httpPort}${path}`;
    return fetch(url, { method, signal: AbortSignal.timeout(5000) })
      .then((response) => (response.ok ? response.json() : undefined))
      .catch(() => undefined);
  }

  #spawn() {
    if (!this.#isWanted || this.#child) return;
    const child = spawn(
      process.execPath,
      ["--import", PRELOAD, CLI, "start", "--config", this.#configFile, ...this.#flags],
      {
        env: { ...process.env, OWN_ADDRESS: this.#setup.ownAddress },
        stdio: ["ignore", "pipe", "pipe"],
      },
    );
    this.#child = child;
    let stderr = "";
    createInterface({ input: child.stdout }).on("line", (line) => this.#onLog(line));
    child.stderr.setEncoding("utf8").on("data", (text) => {
      stderr += text;
      this.#log(text);
    });
    child.on("close", async (code, signal) => {
      const couldNotJoin = !this.isReady && CANNOT_JOIN.test(stderr) && !/\n\s+at /.test(stderr);
      if (this.#isWanted && !couldNotJoin)
        this.#recordProcessError(`exited by itself with ${code ?? signal}: ${stderr}`);
      this.#child = undefined;
      this.isReady = false;
      await sleep(RESTART_PAUSE_MS);
      this.#spawn();
    });
  }

  #onLog(line: string) {
    this.#log(`${line}\n`);
    const { msg, engine = this.name, err } = JSON.parse(line);
    if (msg === "ready") [this.isReady, this.#flags] = [true, []];
    if (msg === "ready" || ENGINE_START_MESSAGES.includes(msg))
      this.#setup.history.record("engineStart", { engine, process: this.name });
    if (msg === "internal error") this.#recordProcessError(`had an internal error: ${err?.stack}`);
  }

  #log(text: string) {
    appendFileSync(join(this.#setup.logFolder, `${this.name}.log`), text);
  }

  #recordProcessError(what: string) {
    this.#setup.history.record("processError", { process: this.name, what });
  }
}
