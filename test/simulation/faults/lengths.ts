export const OUTAGES_MS = [0, 50, 500, 3000, 8000];
/** In a cluster, also long enough for a stand-in to do some work. */
export const CLUSTER_OUTAGES_MS = [...OUTAGES_MS, 12_000, 20_000];
