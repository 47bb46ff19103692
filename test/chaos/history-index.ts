import type { Event } from "./history.ts";

/** A history, indexed by message, call and transaction. */
export class HistoryIndex {
  readonly #byKind = new Map<string, Event[]>();
  readonly #byKey = new Map<string, Event[]>();

  constructor(events: readonly Event[]) {
    for (const event of events) {
      addTo(this.#byKind, event.kind, event);
      for (const field of ["id", "txn", "call"])
        if (event[field] !== undefined) addTo(this.#byKey, `${event.kind} ${field} ${event[field]}`, event);
    }
  }

  all<Kind extends Event["kind"]>(kind: Kind) {
    return (this.#byKind.get(kind) ?? []) as Extract<Event, { kind: Kind }>[];
  }

  find<Kind extends Event["kind"]>(kind: Kind, value: string, field: "id" | "txn" | "call" = "id") {
    return (this.#byKey.get(`${kind} ${field} ${value}`) ?? []) as Extract<Event, { kind: Kind }>[];
  }

  /** Undefined if the sender never learnt the outcome. */
  outcomeOf({ id, txn }: { id: string; txn?: string }) {
    return this.find("outcome", txn ?? id).at(0);
  }

  hasArrived({ id }: { id: string }) {
    return this.find("delivery", id).length > 0;
  }

  /** If a commit went unanswered, only the arrival of its messages shows that it took effect. */
  tookEffect(txn: string) {
    const { outcome } = this.outcomeOf({ id: txn }) ?? {};
    return outcome === "accepted" || this.find("send", txn, "txn").some((send) => this.hasArrived(send));
  }

  hasRestarted(engine: string, fromMs: number, untilMs: number) {
    return this.all("engineStart").some(
      (engineStart) => engineStart.engine === engine && isWithin(engineStart, fromMs, untilMs),
    );
  }

  /** Whether an engine's name may have meant its successor between two times. */
  wasRemoved(engine: string | undefined, fromMs: number, untilMs: number) {
    return this.all("fault").some(
      ({ id, removes, atMs }) =>
        removes && removes === engine && atMs <= untilMs && fromMs <= (this.find("repair", id)[0]?.atMs ?? Infinity),
    );
  }

  hasDisconnected(client: string, fromMs: number, untilMs: number) {
    return this.all("disconnect").some((event) => event.by === client && isWithin(event, fromMs, untilMs));
  }

  /** At most how long bytes were held up between two times. */
  delayMs(fromMs: number, untilMs: number) {
    const overlaps = this.all("fault")
      .filter(({ delays }) => delays)
      .map(({ id, atMs }) => Math.min(untilMs, this.find("repair", id)[0]?.atMs ?? Infinity) - Math.max(fromMs, atMs));
    return overlaps.reduce((sum, overlapMs) => sum + Math.max(0, overlapMs), 0);
  }

  /** The events that concern a message, call or transaction. */
  of(id: string) {
    const kinds = ["send", "call", "outcome", "delivery", "result"] as const;
    const about = (value) => kinds.flatMap((kind) => ["id", "txn", "call"].flatMap((by) => this.find(kind, value, by)));
    const transactions = about(id).flatMap(({ txn }) => (txn ? this.find("outcome", txn) : []));
    return [...new Set([...about(id), ...transactions])].sort((one, other) => one.atMs - other.atMs);
  }
}

const isWithin = ({ atMs }: Event, fromMs: number, untilMs: number) => atMs >= fromMs && atMs <= untilMs;

function addTo(index: Map<string, Event[]>, key: string, event: Event) {
  if (index.has(key)) index.get(key).push(event);
  else index.set(key, [event]);
}
