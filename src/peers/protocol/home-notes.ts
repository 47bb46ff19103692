// The notes that an engine keeps while homes move to it.

/** The key of the note with the id of the move whose subscriptions this engine has made ready. */
export const ARRIVING_KEY = "arriving";
/** Then a queue's name. The note has the move's id, and the first and the next sequence for its arriving messages. */
export const RESERVED_PREFIX = "reserved:";
