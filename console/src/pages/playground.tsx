import { useEffect, useRef, useState } from "preact/hooks";
import { get, post } from "../api";
import type { Collections, Evidence, Run } from "../contract";
import { EXAMPLES } from "../examples";
import { useAction, useLoad } from "../loading";
import { Pick, RuleSetPick } from "../parts/choices";
import { Checks } from "../parts/scores";
import { Busy, Card, Empty, Failure, Heading } from "../parts/states";
import { Delivery, Verdict } from "../parts/verdict";
import { decisionLink, link, type Route } from "../route";
import { may, useCaller } from "../session";
import { t } from "../words";

type Draft = { prompt: string; output: string; evidence: Evidence[]; rule_set: string; collection: string };

// What was typed, and its answer, are still there after a look at another page, but it is never stored.
const drafts = new WeakMap<object, { draft: Draft; run?: Run }>();
const NO_EVIDENCE = [{ id: "", text: "" }];

export function PlaygroundPage({ query }: Route) {
  const [caller, action] = [useCaller(), useAction()];
  const blank = { prompt: "", output: "", evidence: NO_EVIDENCE, rule_set: caller.rule_sets[0] ?? "", collection: "" };
  const exampleOf = (name: string) => {
    const { prompt, output, evidence } = Object.hasOwn(EXAMPLES, name) ? EXAMPLES[name] : blank;
    return { prompt, output, evidence: evidence.length ? evidence : NO_EVIDENCE };
  };
  const linked = query.example ? { ...blank, ...exampleOf(query.example) } : undefined;
  const last = drafts.get(caller);
  const kept = !linked || linked.output === last?.draft.output ? last : undefined;
  const [draft, setDraft] = useState<Draft>(kept?.draft ?? linked ?? blank);
  const [run, setRun] = useState(kept?.run);
  const result = useRef<HTMLDivElement>(null);
  const known = useLoad(
    async (signal) => (may(caller, "review") ? (await get<Collections>("knowledge", {}, signal)).collections : []),
    "",
  );
  const change = (fields: Partial<Draft>) => {
    // It is the example no longer, which Back would otherwise put over it.
    if (location.hash.includes("?")) history.replaceState(null, "", link("playground"));
    setDraft({ ...draft, ...fields });
  };
  drafts.set(caller, { draft, run });

  const check = ({ prompt, output, evidence, rule_set, collection }: Draft) =>
    action.run(async () => {
      setRun(undefined);
      const request = {
        prompt,
        output: output.trim() || !caller.generates ? output : undefined,
        evidence: evidence.filter((each) => each.text.trim()),
        knowledge: collection ? [collection] : [],
        rule_set,
        metadata: { source: "playground" },
      };
      setRun(await post<Run>("run", request));
    });
  const tryExample = (name: string) => {
    const filled = { ...draft, ...exampleOf(name) };
    history.replaceState(null, "", link("playground", { example: name }));
    setDraft(filled);
    check(filled);
  };
  useEffect(() => {
    // In one column, the answer would be below the fold.
    const top = run && result.current?.getBoundingClientRect().top;
    if (top && top > innerHeight / 2) result.current?.scrollIntoView();
  }, [run]);

  const generates = caller.generates && !draft.output.trim();
  return (
    <>
      <Heading
        title={t("Playground")}
        about={t("Check an output against its evidence, and see why it passes or not.")}
      />
      <div class="row examples">
        <small>{t("Examples:")}</small>
        {Object.entries(EXAMPLES).map(([name, { title }]) => (
          <button
            key={name}
            type="button"
            class="small"
            aria-disabled={action.busy}
            onClick={() => action.busy || tryExample(name)}
          >
            {t(title)}
          </button>
        ))}
      </div>
      <div class="playground">
        <form
          class="card"
          onSubmit={(event) => {
            event.preventDefault();
            check(draft);
          }}
        >
          <Text
            label={t("Prompt")}
            rows={2}
            value={draft.prompt}
            required={generates}
            onText={(prompt) => change({ prompt })}
          />
          <Text
            label={t("Output")}
            hint={t(
              caller.generates ? "Leave this empty to have the LLM answer the prompt." : "What the assistant said.",
            )}
            rows={6}
            value={draft.output}
            required={!caller.generates}
            onText={(output) => change({ output })}
          />
          {draft.evidence.map((each, index) => (
            <Text
              key={index}
              label={each.id || index ? t("Evidence: {id}", { id: each.id || index + 1 }) : t("Evidence")}
              hint={t("What its claims must rest on. Without evidence, facts are not checked.")}
              rows={5}
              value={each.text}
              onText={(text) => change({ evidence: draft.evidence.with(index, { ...each, text }) })}
            />
          ))}
          <button type="button" class="small" onClick={() => change({ evidence: [...draft.evidence, ...NO_EVIDENCE] })}>
            {t("Add evidence")}
          </button>
          <div class="fields">
            <RuleSetPick value={draft.rule_set} onPick={(rule_set) => change({ rule_set })} />
            {Boolean(known.data?.length) && (
              <Pick
                label={t("Collection")}
                value={draft.collection}
                options={[["", t("None")], ...(known.data ?? []).map(({ name }): [string, string] => [name, name])]}
                onPick={(collection) => change({ collection })}
              />
            )}
          </div>
          <button type="submit" class="primary" aria-disabled={action.busy}>
            {t(generates ? "Generate and check" : "Check")}
          </button>
        </form>
        <div class="stack" ref={result} aria-live="polite">
          <Failure error={action.error} onRetry={() => check(draft)} />
          {action.busy && <Busy>{t("Checking…")}</Busy>}
          {run && <Outcome run={run} />}
          {!run && !action.busy && !action.error && (
            <Empty title={t("Nothing has been checked yet")}>
              {t("Choose an example above, or paste an output and its evidence. Each check is logged as a decision.")}
            </Empty>
          )}
        </div>
      </div>
    </>
  );
}

function Outcome({ run }: { run: Run }) {
  const { output, validation } = run.attempts[0];
  const logged = may(useCaller(), "review") && (
    <a href={decisionLink(validation.request_id)}>{t("Open the decision")}</a>
  );
  return (
    <>
      <Verdict output={output} of={validation} aside={logged}>
        <Delivery draft={output} of={run} />
      </Verdict>
      <Card title={t("Checkers")}>
        <Checks checks={validation.checks} />
      </Card>
    </>
  );
}

type TextProps = {
  label: string;
  hint?: string;
  rows: number;
  value: string;
  required?: boolean;
  onText: (text: string) => void;
};

function Text({ label, hint, onText, ...rest }: TextProps) {
  return (
    <label>
      {label}
      <textarea {...rest} placeholder={hint} onInput={(event) => onText(event.currentTarget.value)} />
    </label>
  );
}
