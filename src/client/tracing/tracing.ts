import { AsyncLocalStorage } from "node:async_hooks";
import type { Message, MessageOptions } from "../types.ts";
import { openTelemetry } from "./open-telemetry.ts";
import type { TraceContext } from "./trace-context.ts";
import { traceContextOf, withTraceContext } from "./trace-context.ts";

export type Operation = "request" | "send";

/** How a trace is carried from a handler, or the application's current span, into the messages that it sends. */
export interface Tracing {
  readonly current: TraceContext | undefined;
  sending<Result, Options extends MessageOptions>(
    operation: Operation,
    address: string,
    options: Options,
    send: (options: Options) => Promise<Result>,
  ): Promise<Result>;
  handling<Result>(address: string, message: Message, handle: () => Result): Result | Promise<Awaited<Result>>;
}

/** It slows a program down only from the first message that brings a context. */
const handled = new AsyncLocalStorage<TraceContext | undefined>();

/** Makes no spans, and keeps a trace whole that passes through this program. */
const PASSING_ON: Tracing = {
  get current(): TraceContext | undefined {
    return handled.getStore();
  },
  sending: (_, __, options, send) => send(withTraceContext(options, handled.getStore())),
  // Also without a context: a connection that was opened within a handler would otherwise keep that handler's for ever.
  handling: (_, message, handle) => handled.run(traceContextOf(message), handle),
};

export function tracing(): Tracing {
  return openTelemetry() ?? PASSING_ON;
}
