import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { count } from "../format.ts";
import { currentPlace, linkToSearch, searchInLocation } from "../navigation.ts";

/** Which part of a long list is wanted. */
export interface Listing {
  /** As it stands in the box. */
  readonly typed: string;
  /** Follows `typed` once the typing pauses. */
  readonly search: string;
  readonly offset: number;
  readonly limit: number;
  type(text: string): void;
  turnTo(offset: number): void;
}

const TYPING_PAUSE_MS = 150;

/** The search is kept in the location, so that it can be linked and is still there after Back. */
export function useListing(limit: number): Listing {
  const [typed, type] = useState(searchInLocation);
  const [{ search, offset }, setWanted] = useState({ search: typed.trim(), offset: 0 });
  useEffect(() => {
    if (typed.trim() === search) return undefined;
    const timer = setTimeout(() => setWanted({ search: typed.trim(), offset: 0 }), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed, search]);
  return {
    typed,
    search,
    offset,
    limit,
    type: (text) => {
      type(text);
      const { view, subject } = currentPlace();
      history.replaceState(null, "", linkToSearch(view, text.trim(), subject));
    },
    turnTo: (to) => setWanted({ search, offset: to }),
  };
}

export function SearchBox({ label, listing }: { readonly label: string; readonly listing: Listing }): VNode {
  return (
    <input
      type="search"
      class="search"
      aria-label={label}
      placeholder={label}
      value={listing.typed}
      onInput={(event) => listing.type(event.currentTarget.value)}
    />
  );
}

interface PagerProps {
  readonly listing: Pick<Listing, "offset" | "limit" | "turnTo">;
  readonly total: number | undefined;
  /** Whether `total` is only as many as are known of. */
  readonly isOpenEnded?: boolean;
  readonly noun: string;
}

export function Pager({ listing: { offset, limit, turnTo }, total = 0, isOpenEnded, noun }: PagerProps): VNode | null {
  const lastOffset = Math.max(0, Math.ceil(total / limit) - 1) * limit;
  // The list may shrink under a page that is open.
  useEffect(() => {
    if (offset > lastOffset) turnTo(lastOffset);
  });
  if (total <= limit) return null;
  // A disabled button would drop the keyboard's focus on reaching the last page.
  const turn = (label: string, to: number): VNode => {
    const isPossible = to >= 0 && to <= lastOffset;
    return (
      <button type="button" aria-disabled={!isPossible} onClick={() => isPossible && turnTo(to)}>
        {label}
      </button>
    );
  };
  const range = `${count(offset + 1)}–${count(Math.min(total, offset + limit))}`;
  return (
    <nav class="pager row" aria-label="Pages">
      <span class="muted">{isOpenEnded ? `Showing ${noun} ${range}` : `${range} of ${count(total)} ${noun}`}</span>
      {turn("Previous", offset - limit)}
      {turn("Next", offset + limit)}
    </nav>
  );
}
