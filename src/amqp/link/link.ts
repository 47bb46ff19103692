import type { Ending } from "../ending.ts";
import type { AmqpError } from "../frames/outcomes.ts";
import { type Attach, type Detach, type Flow, Role } from "../frames/performatives.ts";
import type { Session } from "../session/session.ts";

export interface LinkHandler {
  /** The peer has agreed to a link that we asked for. */
  onAttach?(remote: Attach): void;
  /** Called once. Deliveries that are still unsettled will never be settled. */
  onDetach(ending: Ending): void;
}

export type AttachFields = Omit<Attach, "kind" | "name" | "handle" | "role" | "initialDeliveryCount">;
export type LinkFlow = Pick<Flow, "handle" | "deliveryCount" | "linkCredit" | "drain">;

/** What senders and receivers share: attaching and detaching (AMQP 1.0 §2.6.3 to §2.6.6). */
export abstract class Link<Handler extends LinkHandler> {
  abstract readonly role: boolean;
  readonly name: string;
  readonly handle: number;
  /** The peer's attach, once it has come. */
  remote: Attach | undefined;
  protected readonly session: Session;
  protected handler: Handler | undefined;
  #phase: "new" | "attaching" | "attached" | "detaching" | "detached" = "new";
  #onDetached: (() => void) | undefined;

  constructor(session: Session, name: string, handle: number) {
    this.session = session;
    this.name = name;
    this.handle = handle;
  }

  get attached(): boolean {
    return this.#phase === "attached" && !this.session.ended;
  }

  /** Asks for the link, or agrees to the peer's request for it. */
  attach(fields: AttachFields, handler: Handler): void {
    this.handler = handler;
    this.#phase = this.remote === undefined ? "attaching" : "attached";
    this.#sendAttach(fields);
  }

  /** §2.6.3: a refusal is an attach without our terminus, and then a detach. */
  refuse(error: AmqpError): void {
    this.#sendAttach(this.role === Role.sender ? { target: this.remote?.target } : { source: this.remote?.source });
    this.close(error);
  }

  /** Ends the link at once. `onDetached` runs when the peer has answered, or no longer can. */
  close(error?: AmqpError, onDetached?: () => void): void {
    if (this.#phase === "detaching" || this.#phase === "detached") {
      onDetached?.();
      return;
    }
    this.#phase = "detaching";
    this.#onDetached = onDetached;
    this.session.send({ kind: "detach", handle: this.handle, closed: true, error });
    this.release({ scope: "link", error });
  }

  onAttach(remote: Attach): void {
    this.remote = remote;
    const refused = (this.role === Role.sender ? remote.target : remote.source) === undefined;
    if (this.#phase !== "attaching" || refused) return;
    this.#phase = "attached";
    this.handler?.onAttach?.(remote);
  }

  onDetach({ closed, error }: Detach): void {
    if (this.#phase === "new") this.#sendAttach({});
    if (this.#phase !== "detaching") this.session.send({ kind: "detach", handle: this.handle, closed });
    this.abandon({ scope: "link", error });
  }

  abandon(ending: Ending): void {
    this.#phase = "detached";
    this.release(ending);
    this.#onDetached?.();
    this.#onDetached = undefined;
  }

  protected release(ending: Ending): void {
    const { handler } = this;
    this.handler = undefined;
    handler?.onDetach(ending);
  }

  #sendAttach(fields: AttachFields): void {
    const { name, handle, role } = this;
    const initialDeliveryCount = role === Role.sender ? 0 : undefined;
    this.session.send({ kind: "attach", name, handle, role, initialDeliveryCount, ...fields });
  }
}
