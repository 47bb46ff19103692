import { useEffect, useState } from "preact/hooks";

/** `#/view/subject?search=…`, where the subject is a queue's address or an id to trace. */
export interface Place {
  readonly view: string;
  readonly subject: string | undefined;
}

export function linkTo(view: string, subject?: string): string {
  return subject === undefined ? `#/${view}` : `#/${view}/${encodeURIComponent(subject)}`;
}

export function linkToSearch(view: string, search: string, subject?: string): string {
  return linkTo(view, subject) + (search && `?${new URLSearchParams({ search })}`);
}

export function searchInLocation(): string {
  return new URLSearchParams(location.hash.split("?")[1]).get("search") ?? "";
}

export function currentPlace(): Place {
  const [, view = "", subject] = /^#\/([^/?]*)(?:\/([^?]+))?/.exec(location.hash) ?? [];
  return { view, subject: subject && decoded(subject) };
}

export function usePlace(): Place {
  const [place, setPlace] = useState(currentPlace);
  useEffect(() => {
    const follow = (): void => setPlace(currentPlace());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return place;
}

/** An id that was pasted into the address bar may hold a bare %. */
function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
