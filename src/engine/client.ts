/** One connection, as an engine knows it. Two connections are two objects, even if they have the same fields. */
export interface Client {
  readonly user: string | undefined;
  readonly clientId: string;
}
