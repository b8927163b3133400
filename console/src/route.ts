// Every view is its address: #/page/id?query.
import { useEffect, useState } from "preact/hooks";
import { type Query, queryString } from "./api";

export type Route = { page: string; id: string; query: Record<string, string> };

export const link = (page: string, query: Query = {}, id = "") =>
  `#/${page}${id && `/${encodeURIComponent(id)}`}${queryString(query)}`;

export const decisionLink = (id: string) => link("decision", {}, id);

export function go(page: string, query: Query = {}, id = "") {
  location.hash = link(page, query, id);
}

function current(): Route {
  const [, page = "", id = "", query = ""] = /^#\/([^/?]*)\/?([^?]*)\??(.*)/.exec(location.hash) ?? [];
  // Unlike decodeURIComponent, this takes a link that was cut short.
  const decoded = new URLSearchParams(`id=${id}`).get("id") ?? "";
  return { page, id: decoded, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function useRoute() {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const follow = () => setRoute(current());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
