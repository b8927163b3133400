// An output with its claims and findings marked in place, and the evidence for each beside it.
import { type ComponentChildren, Fragment } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { Citation, Place, Span, ToolCall, Validation } from "../contract";
import { score, t } from "../words";
import { Badge, nameOf, toneOf } from "./badge";

type Point = Span & { kind: string; risk: number; message: string; rule: string; evidence: Citation[] };
type Piece = { text: string; point: number; ending: number[] };

const SEVERITY = ["good", "plain", "warn", "bad"];
const CITATIONS_SHOWN = 3;

/** A finding on a claim takes that claim's label and its place in the list. */
function pointsOf({ findings, claims }: Validation): Point[] {
  const rest = new Set(claims);
  const found = findings.map((finding) => {
    const overlapping = claims.filter((each) => each.start < finding.end && finding.start < each.end);
    const claim = finding.axis === "AXIS_FCS" && overlapping.find((each) => each.label !== "LABEL_SUPPORTED");
    if (claim) rest.delete(claim);
    const kind = finding.rule_id === "checker-failed" ? "CHECK_STATUS_ERROR" : claim ? claim.label : finding.axis;
    return { ...finding, kind, rule: finding.rule_id };
  });
  const judged = [...rest].map((claim) => ({ ...claim, kind: claim.label, message: claim.working, rule: "" }));
  return [...found, ...judged].sort((one, other) => one.start - other.start || one.end - other.end);
}

/** Offsets count code points. Where points overlap, the gravest shows. */
function piecesOf(output: string, points: Point[]): Piece[] {
  const characters = Array.from(output);
  const owners = new Int32Array(characters.length).fill(-1);
  const endings = new Map<number, number[]>();
  const gravity = (index: number) => SEVERITY.indexOf(toneOf(points[index].kind));
  for (const index of [...points.keys()].sort((one, other) => gravity(one) - gravity(other))) {
    const { start, end } = points[index];
    owners.fill(index, start, end);
    if (start < end)
      endings.set(
        end,
        [...(endings.get(end) ?? []), index].sort((one, other) => one - other),
      );
  }
  const pieces: Piece[] = [];
  for (let start = 0, end = 1; end <= characters.length; end++) {
    if (owners[end] === owners[start] && !endings.has(end)) continue;
    pieces.push({ text: characters.slice(start, end).join(""), point: owners[start], ending: endings.get(end) ?? [] });
    start = end;
  }
  return pieces;
}

type Props = { output: string; calls?: ToolCall[]; of: Validation; children?: ComponentChildren };

/** `children` go under the output. */
export function Marked({ output, calls = [], of, children }: Props) {
  const points = useMemo(() => pointsOf(of), [of]);
  const pieces = useMemo(() => piecesOf(output, points), [output, points]);
  const [lit, setLit] = useState(-1);
  const list = useRef<HTMLOListElement>(null);
  const show = (index: number) => (list.current?.children[index] as HTMLElement | undefined)?.focus();
  return (
    <div class="marked">
      <div>
        <p class="text output">
          {pieces.map(({ text, point, ending }, index) => (
            <Fragment key={index}>
              {point < 0 ? (
                text
              ) : (
                <mark class={`${toneOf(points[point].kind)} ${point === lit ? "lit" : ""}`}>{text}</mark>
              )}
              {ending.map((each) => (
                <button
                  key={each}
                  type="button"
                  class={`numeral ${toneOf(points[each].kind)}`}
                  aria-label={`${each + 1} ${nameOf(points[each].kind)}`}
                  onClick={() => show(each)}
                >
                  {each + 1}
                </button>
              ))}
            </Fragment>
          ))}
          {!output && !calls.length && <small>{t("There is no text.")}</small>}
        </p>
        <Calls calls={calls} />
        {children}
      </div>
      <Points points={points} listRef={list} onLight={setLit} />
    </div>
  );
}

export function Calls({ calls }: { calls: ToolCall[] }) {
  return (
    <>
      {calls.map((call, index) => (
        <code key={index} class="call text">
          {call.name}({call.arguments})
        </code>
      ))}
    </>
  );
}

export const Findings = ({ of }: { of: Validation }) => <Points points={pointsOf(of).filter((point) => point.rule)} />;

type PointsProps = {
  points: Point[];
  listRef?: { current: HTMLOListElement | null };
  onLight?: (index: number) => void;
};

function Points({ points, listRef, onLight }: PointsProps) {
  if (!points.length)
    return <p class="quiet">{t(onLight ? "No finding, and no claim was checked against evidence." : "No finding.")}</p>;
  return (
    <ol class="points" ref={listRef} onMouseLeave={() => onLight?.(-1)}>
      {points.map((point, index) => (
        <li
          key={index}
          class={toneOf(point.kind)}
          tabIndex={-1}
          onMouseEnter={() => onLight?.(index)}
          onFocus={() => onLight?.(index)}
        >
          <div class="row">
            {onLight && <span class={`numeral ${toneOf(point.kind)}`}>{index + 1}</span>}
            <Badge of={point.kind} />
            {point.rule && point.rule !== point.kind.replace("LABEL_", "").toLowerCase() && <code>{point.rule}</code>}
            <small class="pushed">{t("risk {n}", { n: score(point.risk) })}</small>
          </div>
          {point.message && <p class="text">{point.message}</p>}
          {point.evidence
            .filter((citation) => citation.quote)
            .slice(0, CITATIONS_SHOWN)
            .map((citation, place) => (
              <Quotation key={place} source={originOf(citation)} text={citation.quote} />
            ))}
        </li>
      ))}
    </ol>
  );
}

/** Evidence that came with no id is numbered. */
const originOf = ({ place, id }: Citation) =>
  place ? spelled(place) : /^\d+$/.test(id) ? t("Evidence: {id}", { id }) : id;

export const spelled = ({ document, page, heading }: Place) =>
  [document, page && t("page {n}", { n: page }), heading].filter(Boolean).join(" · ");

export function Quotation({ source, text }: { source: string; text: string }) {
  return (
    <blockquote>
      <cite>{source}</cite>
      <p class="text">{text}</p>
    </blockquote>
  );
}
