/** This process cannot be part of its cluster. The message is one line for the operator: the cause and the cure. */
export class ClusterError extends Error {
  override readonly name = "ClusterError";
}
