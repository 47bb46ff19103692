import { OUTBOX_PREFIX } from "../../engine/names.ts";
import { count, oneOf, optional, record, type ShapeOf, text } from "../shapes.ts";

/** Traffic that shares a fate: one lane that is full or stuck holds up no other. */
export const laneId = record({
  /** The engine at which it ends. */
  home: text,
  /**
   * - `queue`: sends to the queue `subject`.
   * - `temporary`: sends to any temporary queue or topic.
   * - `topic`: what is published on the topics that are declared as `subject`.
   * - `demand`: what consumers of the queue `subject` want of it, and give back.
   * - `loans`: the messages of the queue `subject`, for those consumers.
   */
  kind: oneOf("queue", "temporary", "topic", "demand", "loans"),
  subject: text,
  /**
   * How many engines have passed its publications on. Were the stages of a journey to share lanes, full ones could
   * wait for each other all round a ring.
   */
  stage: optional(count),
});
export type LaneId = ShapeOf<typeof laneId>;

/** Such as `$sys.outbox.B.queue.orders`, or with a stage `$sys.outbox.C.topic-1.prices`. */
export function queueNameOf({ home, kind, subject, stage }: LaneId): string {
  const sort = stage ? `${kind}-${stage}` : kind;
  return `${OUTBOX_PREFIX}${home}.${sort}${subject === "" ? "" : `.${subject.replaceAll("@", ":")}`}`;
}
