import { expect, test } from "vitest";
import { compile, matches } from "./support.ts";

const UUID = "123e4567-e89b-12d3-a456-426614174000";

test.each([
  ["JMSCorrelationID", "ID:AMQP_NO_PREFIX:x", "x"],
  ["JMSCorrelationID", "ID:AMQP_STRING:ID:x", "ID:x"],
  ["JMSCorrelationID", `ID:AMQP_UUID:${UUID.toUpperCase()}`, `ID:AMQP_UUID:${UUID}`],
  ["JMSCorrelationID", "ID:AMQP_BINARY:0a", "ID:AMQP_BINARY:0A"],
  ["JMSMessageID", "x", "ID:AMQP_NO_PREFIX:x"],
  ["JMSMessageID", "ID:AMQP_NO_PREFIX:x", "ID:AMQP_NO_PREFIX:x"],
  ["JMSMessageID", "ID:AMQP_ULONG:007", "ID:AMQP_ULONG:7"],
])("%s = '%s' finds the id shown as %s", (field, literal, shown) => {
  const values = { [field]: shown };
  for (const text of [`${field} = '${literal}'`, `'${literal}' = ${field}`, `${field} IN ('${literal}')`]) {
    expect(matches(text, values)).toBe(true);
    expect(matches(`${text} AND TRUE`, values)).toBe(true);
    expect(compile(text).index).toEqual({ field, keys: [shown] });
  }
  expect(matches(`${field} <> '${literal}'`, values)).toBe(false);
});

test("a ulong id differs from the string of its digits", () => {
  expect(matches("JMSCorrelationID = '7'", { JMSCorrelationID: "ID:AMQP_ULONG:7" })).toBe(false);
});

test("an id is compared with another field by wire value too", () => {
  const values = { JMSMessageID: "ID:AMQP_NO_PREFIX:x", JMSCorrelationID: "x", cause: "x" };
  expect(matches("JMSMessageID = JMSCorrelationID AND cause = JMSMessageID", values)).toBe(true);
});

test("LIKE sees the string form", () => {
  expect(matches("JMSMessageID LIKE 'ID:AMQP%x'", { JMSMessageID: "ID:AMQP_NO_PREFIX:x" })).toBe(true);
  expect(matches("JMSCorrelationID LIKE 'ID:AMQP_NO_PREFIX:x'", { JMSCorrelationID: "x" })).toBe(false);
});

test("other properties are compared as written", () => {
  expect(matches("cause = 'ID:AMQP_NO_PREFIX:x'", { cause: "x" })).toBe(false);
});
