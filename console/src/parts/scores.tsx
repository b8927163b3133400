// The four risks against their thresholds, and how each checker fared.
import type { Check, Validation } from "../contract";
import { milliseconds, score, t } from "../words";
import { Badge } from "./badge";

type Mark = { at: number; name: string };

export function Scores({ of }: { of: Validation }) {
  const { scale } = of;
  const alone = (axis: "fcs" | "rcs" | "sas"): Mark[] => {
    const at = scale ? scale.rewrite / scale[axis] : Number.POSITIVE_INFINITY;
    return at <= 1 ? [{ at, name: t("Flags alone from {n}", { n: score(at) }) }] : [];
  };
  const bands = scale
    ? [
        { at: scale.rewrite, name: t("Rewrite from {n}", { n: score(scale.rewrite) }) },
        { at: scale.block, name: t("block from {n}", { n: score(scale.block) }) },
      ]
    : [];
  return (
    <div class="scores">
      <Gauge name={t("Overall risk")} code="HRI" risk={of.hri} marks={bands} />
      <Gauge name={t("Facts")} code="FCS" risk={of.fcs} marks={alone("fcs")} />
      <Gauge name={t("Reasoning")} code="RCS" risk={of.rcs} marks={alone("rcs")} />
      <Gauge name={t("State")} code="SAS" risk={of.sas} marks={alone("sas")} />
    </div>
  );
}

function Gauge({ name, code, risk, marks }: { name: string; code: string; risk: number; marks: Mark[] }) {
  const tone = ["good", "warn", "bad"][marks.filter((mark) => risk >= mark.at).length];
  return (
    <div class={`gauge ${tone}`}>
      <span>
        {name} <small>{code}</small>
      </span>
      <strong>{score(risk)}</strong>
      <div class="track" aria-hidden="true">
        <div style={{ width: `${100 * risk}%` }} />
        {marks.map((mark) => (
          <i key={mark.name} style={{ left: `${100 * mark.at}%` }} />
        ))}
      </div>
      <small>{marks.map((mark) => mark.name).join(t(", "))}</small>
    </div>
  );
}

export function Checks({ checks }: { checks: Check[] }) {
  return (
    <ul class="lines">
      {checks.map((check) => (
        <li key={check.checker}>
          <strong>{check.checker}</strong>
          <small>{check.reason}</small>
          <span class="number">{milliseconds(check.elapsed_ms)}</span>
          <Badge of={check.status} />
        </li>
      ))}
    </ul>
  );
}
