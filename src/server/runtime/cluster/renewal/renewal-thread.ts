import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import type { LeaseRecord } from "../../../../cluster/membership/lease-format.ts";
import type { LeaseTerms, OnRenewed, Renewer } from "../../../../cluster/membership/lease-renewer.ts";
import type { NatsOptions } from "../../../../cluster/nats/options.ts";
import { systemClock } from "../../../../io/system-clock.ts";
import { fromProcessTime, type Report, type Request } from "./messages.ts";

interface Pending {
  resolve(leaseRecord: LeaseRecord | undefined): void;
  reject(error: Error): void;
}

/**
 * Renews leases from a worker thread, so that a renewal waits neither for a long turn of the event loop nor behind the
 * stores' commits and replays on their connection to NATS.
 */
export class RenewalThread implements Renewer {
  readonly #options: NatsOptions;
  readonly #onRefusedWrite: (code: number | undefined) => void;
  readonly #pending = new Map<number, Pending>();
  readonly #held = new Map<string, { readonly epoch: number; readonly onRenewed: OnRenewed }>();
  #worker: Worker | undefined;
  #requestCount = 0;
  #isClosed = false;

  constructor({ log: _, cache: __, ...options }: NatsOptions, onRefusedWrite: (code: number | undefined) => void) {
    this.#onRefusedWrite = onRefusedWrite;
    this.#options = options;
    this.#worker = this.#start();
  }

  renew(engine: string, terms: LeaseTerms, onRenewed: OnRenewed): Promise<LeaseRecord | undefined> {
    this.#held.set(engine, { epoch: terms.epoch, onRenewed });
    return this.#ask({ kind: "renew", engine, terms });
  }

  async stop(engine: string): Promise<void> {
    // It fails only if the thread has ended, which stops its renewals too.
    if (this.#held.delete(engine)) await Promise.allSettled([this.#ask({ kind: "stop", engine })]);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#worker?.terminate();
  }

  #ask(request: Request): Promise<LeaseRecord | undefined> {
    if (this.#isClosed) return Promise.reject(new Error("NATS is not connected"));
    const id = ++this.#requestCount;
    this.#worker ??= this.#start();
    this.#worker.postMessage({ id, ...request });
    return new Promise((resolve, reject) => this.#pending.set(id, { resolve, reject }));
  }

  #start(): Worker {
    // Named in package.json, because the command line is bundled into another folder than this file's.
    const file = createRequire(import.meta.url).resolve("#renewal-worker");
    // The flags of the process are not passed on: they may name its entry point, or preload what is meant to run once.
    const worker = new Worker(file, { workerData: this.#options, execArgv: [] });
    let cause = "it was stopped";
    worker.on("message", (report: Report) => this.#onReport(report));
    worker.on("error", (error) => {
      cause = error.message;
    });
    worker.on("exit", () => {
      this.#worker = undefined;
      for (const { reject } of this.#pending.values())
        reject(new Error(`the thread that renews leases ended: ${cause}`));
      this.#pending.clear();
    });
    worker.unref();
    return worker;
  }

  #onReport(report: Report): void {
    if (report.kind === "refused") {
      this.#onRefusedWrite(report.code);
      return;
    }
    if (report.kind === "renewed") {
      const held = this.#held.get(report.engine);
      if (held?.epoch === report.epoch) held.onRenewed(fromProcessTime(systemClock, report.startedAt));
      return;
    }
    const pending = this.#pending.get(report.id);
    this.#pending.delete(report.id);
    if (report.kind === "answer") pending?.resolve(report.leaseRecord);
    else pending?.reject(new Error(report.reason));
  }
}
