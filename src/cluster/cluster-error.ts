/** This process cannot be part of its cluster. The message is one line for the operator: the cause and the cure. */
export class ClusterError extends Error {
  override readonly name = "ClusterError";
}

export const DATA_LOST = new ClusterError(
  "NATS has lost this cluster's data; restore its store, or restart every process to begin again with none",
);
