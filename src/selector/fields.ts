export type Numeric =
  | { readonly type: "int" | "float" | "double"; readonly value: number }
  | { readonly type: "long"; readonly value: bigint };

/** `null` is a missing field. `other` is present but comparable with nothing, such as a binary or a list. */
export type FieldValue = string | boolean | null | Numeric | { readonly type: "other" };

/** A message as a selector sees it. JMSMessageID and JMSCorrelationID come in their JMS string forms. */
export interface Fields {
  field(name: string): FieldValue;
}

export function isNumeric(value: FieldValue): value is Numeric {
  return typeof value === "object" && value !== null && value.type !== "other";
}
