// Who is signed in, and what they may see. The server decides; this only hides what it would refuse.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Caller, Scope } from "./contract";

export type Right = "validate" | "feedback" | "review" | "admin";

export const Session = createContext<Caller>({ tenant: "", rule_sets: [], generates: false });
export const useCaller = () => useContext(Session);

/** The one that the address names, or the caller's default. */
export const ruleSetOf = (query: { rule_set?: string }, caller: Caller) => query.rule_set || caller.rule_sets[0];

export const may = ({ key }: Caller, right: Right) =>
  !key || key.scopes.includes("SCOPE_ADMIN") || key.scopes.includes(`SCOPE_${right.toUpperCase()}` as Scope);

export const isPinned = ({ key }: Caller) => Boolean(key?.rule_sets.length);

/** The source of this caller's feedback. Two keys may have one name. */
export const sourceOf = ({ key }: Caller) => (key ? `${key.name} (${key.id})` : "console");
