import { composite, oneOf, type ValueOf } from "../codec/composite.ts";
import { binary, mandatory, string, symbol, symbols, ubyte } from "../codec/fields.ts";

// AMQP 1.0 §5.3.3
export const saslFrame = oneOf(
  "a SASL frame",
  composite("sasl-mechanisms", 0x40, { mechanisms: mandatory(symbols) }),
  composite("sasl-init", 0x41, { mechanism: mandatory(symbol), initialResponse: binary, hostname: string }),
  composite("sasl-challenge", 0x42, { challenge: mandatory(binary) }),
  composite("sasl-response", 0x43, { response: mandatory(binary) }),
  composite("sasl-outcome", 0x44, { code: mandatory(ubyte), additionalData: binary }),
);
export type SaslFrame = ValueOf<typeof saslFrame>;

export const SaslCode = { ok: 0, auth: 1, tryLater: 4 } as const;
