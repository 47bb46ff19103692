import { parseSelector, type Selector } from "../../selector/index.ts";

export function selectorOfId(messageId: string): Selector {
  return parseSelector(`JMSMessageID = '${messageId.replaceAll("'", "''")}'`) as Selector;
}
