/** Time as a port, so that the same code runs on the system's clock and on a test's. */
export interface Clock {
  /** Milliseconds since the Unix epoch. */
  now(): number;
  after(delayMs: number, action: () => void): Timer;
  /** Runs `action` once this turn of the event loop has handled all its input. */
  atEndOfTurn(action: () => void): void;
}

export interface Timer {
  cancel(): void;
}
