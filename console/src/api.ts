// Calls to the public API, with the key that this browser holds.
import type { Logged } from "./contract";

const KEY = "dlos-key";
export const SIGNED_OUT = "dlos-signed-out";

export type Query = Record<string, string | number | boolean | undefined>;

export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export const heldKey = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export function holdKey(key: string | null, remember = false) {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(KEY);
  if (key) (remember ? localStorage : sessionStorage).setItem(KEY, key);
}

export function queryString(query: Query) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

export const get = <T>(path: string, query: Query = {}, signal?: AbortSignal) =>
  call<T>(path + queryString(query), { signal });

export const post = <T>(path: string, body: object, signal?: AbortSignal) =>
  call<T>(path, { method: "POST", body: JSON.stringify(body), signal });

async function call<T>(path: string, init: RequestInit): Promise<T> {
  const key = heldKey();
  // The path is relative, so that a proxy may serve DLOS under a prefix. Authorization stays free for its own use.
  const response = await fetch(`v1/${path}`, { ...init, headers: key ? { "DLOS-Key": key } : {} }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok && answer) return answer;
  const error = new ApiError(answer?.error?.code ?? "UNREACHABLE", answer?.error?.message ?? "");
  if (error.code === "UNAUTHENTICATED") dispatchEvent(new CustomEvent(SIGNED_OUT, { detail: key && error.message }));
  throw error;
}

export const readDecision = (id: string, signal?: AbortSignal) =>
  get<Logged>(`decisions/${encodeURIComponent(id) || "-"}`, {}, signal);
