import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { get, post, readDecision } from "../api";
import type { Logged, ReviewItem, Span } from "../contract";
import { useAction, useLoad } from "../loading";
import { Badge } from "../parts/badge";
import { RuleSetPick } from "../parts/choices";
import { Context } from "../parts/context";
import { Calls, Findings } from "../parts/marked";
import { SpanPicker, sentencesOf, wordsAt } from "../parts/span-picker";
import { Card, Empty, Failure, Heading, Loaded } from "../parts/states";
import { decisionLink, go, link, type Route } from "../route";
import { ruleSetOf, sourceOf, useCaller } from "../session";
import { type Phrase, t } from "../words";

type Mark = { span?: Span; comment: string };
type Label = Mark & { item: ReviewItem; accepted: boolean };
type Shortcut = { key: string; name: Phrase; act?: () => void; primary?: boolean };

const BATCH = 50;
const MOST_LISTED = 200;
const UNMARKED = { comment: "" };

// The work so far is still there after a look at a decision.
const sittings = new WeakMap<object, Map<string, { labels: Label[]; skipped: ReviewItem[]; at?: string }>>();

export function ReviewPage({ query }: Route) {
  const caller = useCaller();
  const rule_set = ruleSetOf(query, caller);
  return (
    <>
      <Heading
        title={t("Review")}
        about={t("Was the output acceptable, whatever DLOS decided? These labels teach it most.")}
      >
        <RuleSetPick value={rule_set} onPick={(rule_set) => go("review", { rule_set })} />
      </Heading>
      <Queue key={rule_set} ruleSet={rule_set} />
    </>
  );
}

function Queue({ ruleSet }: { ruleSet: string }) {
  const [caller, action] = [useCaller(), useAction()];
  const source = sourceOf(caller);
  const [earlier] = useState(sittings.get(caller)?.get(ruleSet));
  const [batch, setBatch] = useState(0);
  const [labels, setLabels] = useState(earlier?.labels ?? []);
  const [skipped, setSkipped] = useState(earlier?.skipped ?? []);
  const [undone, setUndone] = useState<ReviewItem[]>([]);
  const [mark, setMark] = useState<Mark>(UNMARKED);
  const [said, setSaid] = useState<Phrase>();
  const comment = useRef<HTMLInputElement>(null);
  const regrets = useRef(0);

  // The server knows nothing of skips, and lists them again.
  const order = { rule_set: ruleSet, limit: Math.min(BATCH + skipped.length, MOST_LISTED) };
  const queue = useLoad((signal) => get<{ items: ReviewItem[] }>("review", order, signal), batch);
  const listed = queue.data?.items ?? [];
  const resumed = listed.filter((each) => idOf(each) === earlier?.at);
  const gone = new Set([...labels.map((label) => label.item), ...skipped].map(idOf));
  const waiting = [...new Map([...undone, ...resumed, ...listed].map((each) => [idOf(each), each])).values()].filter(
    (each) => !gone.has(idOf(each)),
  );
  const item = queue.data && waiting.at(0);
  sittings.set(caller, (sittings.get(caller) ?? new Map()).set(ruleSet, { labels, skipped, at: item && idOf(item) }));
  const shown = useLoad(async (signal) => item && readDecision(idOf(item), signal), item && idOf(item));
  const logged = shown.data;

  const moveOn = (words: Phrase, marked: Mark = UNMARKED) => {
    setMark(marked);
    setSaid(words);
  };
  // A label counts only for an output that is on the screen.
  const label = (accepted: boolean) =>
    item &&
    logged &&
    (() =>
      action.run(async () => {
        const span = accepted ? undefined : mark.span;
        await post("feedback", { request_id: idOf(item), source, accepted, span, comment: mark.comment });
        setLabels([...labels, { ...mark, item, accepted }]);
        moveOn(accepted ? "Accepted." : "Rejected.");
        if (waiting.length === 1) setBatch(batch + 1);
      }));
  const last = labels.at(-1);
  const undo =
    last &&
    (() =>
      action.run(async () => {
        await post("feedback/withdraw", { request_id: idOf(last.item), source });
        setLabels(labels.slice(0, -1));
        setUndone([last.item, ...undone]);
        moveOn("The last label was taken back.", last);
      }));
  // An undo often comes while its label is still on the way, and must not be lost.
  const undoLater = () => regrets.current++;
  useLayoutEffect(() => {
    if (action.busy || !regrets.current) return;
    regrets.current = action.error || !undo ? 0 : regrets.current - 1;
    if (!action.error) undo?.();
  });
  const skip =
    item &&
    (() => {
      if (action.busy) return;
      setSkipped([...skipped, item]);
      moveOn("Skipped.");
      if (waiting.length === 1) setBatch(batch + 1);
    });
  const revisit = () => {
    setSkipped([]);
    setSaid(undefined);
    setBatch(batch + 1);
  };
  const step = (spans: Span[]) => {
    const at = spans.findIndex(({ start, end }) => start === mark.span?.start && end === mark.span.end);
    return spans.length ? () => setMark({ ...mark, span: spans[at + 1] }) : undefined;
  };
  const verdicts: Shortcut[] = [
    { key: "a", name: "Accept", act: label(true), primary: true },
    { key: "r", name: "Reject", act: label(false), primary: true },
    { key: "n", name: "Skip", act: skip },
    { key: "u", name: "Undo", act: action.busy ? undoLater : undo },
  ];
  const markings: Shortcut[] = [
    { key: "s", name: "Mark the next sentence", act: step(sentencesOf(logged?.request?.output ?? "")) },
    { key: "f", name: "Mark the next finding", act: step(spansOf(logged)) },
    { key: "x", name: "Clear the mark", act: mark.span && (() => setMark({ comment: mark.comment })) },
    { key: "c", name: "Comment", act: logged && (() => comment.current?.focus()) },
  ];
  useShortcuts([...verdicts, ...markings]);

  return (
    <>
      <div class="card toolbar">
        <Buttons shortcuts={verdicts} />
        <small class="pushed" role="status">
          {said && `${t(said)} `}
          {t("Labelled: {done}. Waiting in this batch: {left}.", { done: labels.length, left: waiting.length })}
        </small>
      </div>
      <Failure error={action.error} />
      <Loaded load={queue}>
        {() =>
          item ? (
            <Loaded load={shown}>
              {(logged) =>
                logged && (
                  <div class="split">
                    <div class="stack">
                      <Card
                        title={t("Output")}
                        aside={<a href={decisionLink(logged.request_id)}>{t("Open the decision")}</a>}
                      >
                        <SpanPicker
                          text={logged.request?.output ?? ""}
                          span={mark.span}
                          onPick={(span) => setMark({ ...mark, span })}
                        />
                        <Calls calls={logged.request?.tool_calls ?? []} />
                        <small role="status" class="text">
                          {mark.span
                            ? t("Marked as the fault: “{words}”", {
                                words: wordsAt(logged.request?.output ?? "", mark.span),
                              })
                            : t("Before you reject it, you can select the words at fault.")}
                        </small>
                        <Buttons small shortcuts={markings} />
                        <label>
                          {t("Comment (optional)")}
                          <input
                            ref={comment}
                            value={mark.comment}
                            maxLength={10_000}
                            placeholder={t("Enter takes you back to the shortcuts.")}
                            onInput={(event) => setMark({ ...mark, comment: event.currentTarget.value })}
                            onKeyDown={(event) => {
                              if (["Enter", "Escape"].includes(event.key) && !event.isComposing)
                                event.currentTarget.blur();
                            }}
                          />
                        </label>
                      </Card>
                      <Card title={t("What it was judged against")}>
                        <Context of={logged} />
                      </Card>
                    </div>
                    <Card title={t("What DLOS decided")} aside={<Badge of={logged.response.decision} />}>
                      <small>
                        {t(
                          item.random
                            ? "This one was drawn at random."
                            : "This one is among the nearest to the threshold.",
                        )}
                      </small>
                      <Findings of={logged.response} />
                    </Card>
                  </div>
                )
              }
            </Loaded>
          ) : (
            <Empty title={t("Nothing more to review here")}>
              {t("New decisions join the queue as they come.")}{" "}
              <a href={link("rules", { rule_set: ruleSet })}>{t("See what DLOS learns from the labels.")}</a>
              {skipped.length > 0 && (
                <button type="button" onClick={revisit}>
                  {t("Return to those that you skipped")}
                </button>
              )}
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

const idOf = (item: ReviewItem) => item.summary.request_id;

function spansOf(logged?: Logged): Span[] {
  const found = (logged?.response.findings ?? []).filter(({ start, end }) => start < end);
  return [...new Map(found.map(({ start, end }) => [`${start} ${end}`, { start, end }])).values()];
}

function useShortcuts(shortcuts: Shortcut[]) {
  // Before the paint, so that a key never acts on the output that was shown before.
  useLayoutEffect(() => {
    const press = (event: KeyboardEvent) => {
      const typing = (event.target as Element).closest("input, textarea");
      if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
      const shortcut = shortcuts.find(({ key }) => key === event.key.toLowerCase());
      // A picker keeps the focus after a choice, and would take the letter as another.
      if (shortcut) event.preventDefault();
      shortcut?.act?.();
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  });
}

function Buttons({ shortcuts, small }: { shortcuts: Shortcut[]; small?: boolean }) {
  return (
    <div class="row">
      {shortcuts.map(({ key, name, act, primary }) => (
        <button
          key={key}
          type="button"
          class={primary ? "primary" : small ? "small" : ""}
          aria-keyshortcuts={key.toUpperCase()}
          aria-disabled={!act}
          onClick={act}
        >
          {t(name)} <kbd>{key.toUpperCase()}</kbd>
        </button>
      ))}
    </div>
  );
}
