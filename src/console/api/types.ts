// The one place where the console names the broker's code, and only for types, so that the two cannot drift.
export type { EngineStatus, RecentRequest } from "../../admin/reports.ts";
export type { ServicePoint, ServiceSummary } from "../../admin/service-figures.ts";
export type { Trace, TraceStep } from "../../admin/trace/tracer.ts";
export type { DrainProgress } from "../../cluster/balancing/drain.ts";
export type { ApplicationSummary } from "../../cluster/balancing/residents.ts";
export type { QueueSummary } from "../../engine/engine.ts";

export interface BrowsedMessage {
  readonly messageId?: string;
  readonly correlationId?: string;
  readonly replyTo?: string;
  readonly subject?: string;
  readonly persistent: boolean;
  readonly priority: number;
  readonly deliveryCount: number;
  readonly expiresAt?: string | number;
  readonly properties: Readonly<Record<string, unknown>>;
  readonly annotations: Readonly<Record<string, unknown>>;
  readonly sizeBytes: number;
  readonly body?: unknown;
  readonly bodyBase64?: string;
  readonly bodyTruncated?: boolean;
}

export interface Retried {
  readonly retried: number;
  readonly failed: readonly { readonly messageId?: string; readonly error: string }[];
}

export interface EngineDrops {
  readonly engine: string;
  readonly recent: readonly {
    readonly time: string;
    readonly address: string;
    readonly reason: string;
    readonly messageId?: string;
    readonly correlationId?: string;
  }[];
}
