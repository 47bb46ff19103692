import { UNDELIVERED } from "../simulation/checks/messages.ts";
import type { Story } from "./story.ts";

const EXAMPLES = 3;

/** Such as `5: 3 accepted, 2 refused`. */
function tally(labels: string[]) {
  const parts = [...new Set(labels)].sort().map((label) => `${labels.filter((l) => l === label).length} ${label}`);
  return `${labels.length}: ${parts.join(", ")}`;
}

export function figuresOf(story: Story) {
  const outcomeOf = (event) => story.outcomeOf(event)?.outcome ?? "unknown";
  const kindOf = ({ id, from }, index, all) => {
    if (from === UNDELIVERED) return "as undelivered";
    return story.find("delivery", id)[0] === all[index] ? "first" : "again";
  };
  const transactions = story.all("delivery").flatMap(({ txn }) => (txn ? { id: txn } : []));
  const sends = story.all("send").filter(({ txn }) => txn === undefined);
  return {
    Faults: story.all("fault").length,
    "Engine starts": story.all("tenure").length,
    "Lost connections": story.all("disconnect").length,
    Sends: tally(sends.map(outcomeOf)),
    Transactions: tally(transactions.map(outcomeOf)).replace("accepted", "committed").replace("refused", "rolled back"),
    Calls: tally(story.all("result").map(({ answers, code }) => (answers ? "answered" : code))),
    Deliveries: tally(story.all("delivery").map(kindOf)),
  };
}

/** Each kind of violation, with the stories of its first few. */
export function describe(violations: [string, string][], story: Story) {
  if (violations.length === 0) return "No guarantee was violated.";
  return [...new Set(violations.map(([what]) => what))]
    .flatMap((kind) => {
      const ids = violations.flatMap(([what, id]) => (what === kind ? id : []));
      const tell = (id) => [`  ${id}`, ...story.of(id).map((event) => `    ${JSON.stringify(event)}`)];
      return [`VIOLATED, ${ids.length} times: ${kind}`, ...ids.slice(0, EXAMPLES).flatMap(tell)];
    })
    .join("\n");
}
