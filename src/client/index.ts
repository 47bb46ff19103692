export { connect } from "./connect.ts";
export { type ErrorCode, HomewardError } from "./errors.ts";
export type * from "./types.ts";
