import { composite, oneOf, type ValueOf } from "../codec/composite.ts";
import { any, binary, boolean, mandatory } from "../codec/fields.ts";

// AMQP 1.0 §4.5.2 and §4.5.3: the bodies of the messages that a coordinator receives.
export const transactionCommand = oneOf(
  "declare or discharge",
  composite("declare", 0x31, { globalId: any }),
  composite("discharge", 0x32, { txnId: mandatory(binary), fail: boolean }),
);
export type TransactionCommand = ValueOf<typeof transactionCommand>;
