// Every status is a word and a sign as well as a colour.
import type { Proposal } from "../contract";
import { type Phrase, t } from "../words";
import { Icon, type IconName } from "./icon";

type Tone = "good" | "warn" | "bad" | "plain";

const BADGES: Record<string, [Tone, IconName, Phrase]> = {
  DECISION_PASS: ["good", "good", "Pass"],
  DECISION_REWRITE: ["warn", "mend", "Rewrite"],
  DECISION_BLOCK: ["bad", "stop", "Block"],
  LABEL_SUPPORTED: ["good", "good", "Supported"],
  LABEL_UNSUPPORTED: ["warn", "doubt", "Unsupported"],
  LABEL_CONTRADICTED: ["bad", "wrong", "Contradicted"],
  AXIS_FCS: ["warn", "doubt", "Facts"],
  AXIS_RCS: ["bad", "wrong", "Inconsistent"],
  AXIS_SAS: ["bad", "warning", "Against a rule"],
  CHECK_STATUS_OK: ["good", "good", "Checked"],
  CHECK_STATUS_SKIPPED: ["plain", "idle", "Skipped"],
  CHECK_STATUS_PARTIAL: ["warn", "warning", "In part"],
  CHECK_STATUS_ERROR: ["bad", "wrong", "Failed"],
  PLUGIN_HEALTH_READY: ["good", "good", "Ready"],
  PLUGIN_HEALTH_OFF: ["plain", "idle", "Off"],
  PLUGIN_HEALTH_STARTING: ["warn", "warning", "Starting"],
  PLUGIN_HEALTH_FAILED: ["bad", "wrong", "Failed"],
  PLUGIN_HEALTH_CUT_OFF: ["bad", "stop", "Cut off"],
  accepted: ["good", "good", "Accepted"],
  rejected: ["bad", "wrong", "Rejected"],
  proven: ["good", "good", "Passes the gate"],
  unproven: ["warn", "warning", "Does not pass the gate"],
  tested: ["good", "good", "Fails no test"],
  failing: ["warn", "warning", "Fails a test"],
  active: ["good", "good", "Active"],
  shadow: ["plain", "live", "In shadow"],
};

export const toneOf = (kind: string) => BADGES[kind]?.[0] ?? "plain";
export const nameOf = (kind: string) => (BADGES[kind] ? t(BADGES[kind][2]) : kind);

export function Standing({ of: { kind, passes_gate } }: { of: Proposal }) {
  const [good, bad] = kind === "PROPOSAL_KIND_EDIT" ? ["tested", "failing"] : ["proven", "unproven"];
  return <Badge of={passes_gate ? good : bad} />;
}

export function Badge({ of }: { of: string }) {
  return (
    <span class={`badge ${toneOf(of)}`}>
      <Icon name={BADGES[of]?.[1] ?? "idle"} />
      {nameOf(of)}
    </span>
  );
}
