import { useState } from "preact/hooks";
import { get, post } from "../api";
import type { Export, Versions } from "../contract";
import { useAction, useLoad } from "../loading";
import { Badge, Standing } from "../parts/badge";
import { RuleSetPick } from "../parts/choices";
import { Confirm, type Signature, useAuthor } from "../parts/confirm";
import { FlipList } from "../parts/flips";
import { Busy, Card, Failure, Heading, Loaded, Notice } from "../parts/states";
import { go, link, type Route } from "../route";
import { may, ruleSetOf, useCaller } from "../session";
import { moment, named, short, t } from "../words";
import { Content } from "./version";

const HISTORY_SHOWN = 10;
const KINDS = {
  ACTIVATION_KIND_FILE: "From the files",
  ACTIVATION_KIND_EVOLVE: "Learned",
  ACTIVATION_KIND_PERSON: "Approved",
  ACTIVATION_KIND_ROLLBACK: "Rolled back",
} as const;

export const useVersions = (rule_set: string) =>
  useLoad((signal) => get<Versions>("versions", { rule_set }, signal), rule_set);

export function RulesPage({ query }: Route) {
  const caller = useCaller();
  const rule_set = ruleSetOf(query, caller);
  const load = useVersions(rule_set);
  return (
    <>
      <Heading title={t("Rules")} about={t("What is in force, what is proposed, and how it came to be.")}>
        <RuleSetPick value={rule_set} onPick={(rule_set) => go("rules", { rule_set })} />
        {may(caller, "admin") && (
          <a class="button" href={link("edit", { rule_set })}>
            {t("Try an edit")}
          </a>
        )}
      </Heading>
      <Loaded load={load}>
        {(versions) => (
          <>
            <div class="pair">
              <Proposals key={rule_set} versions={versions} onChange={load.reload} />
              <History versions={versions} onChange={load.reload} />
            </div>
            {versions.shadow_version && <Shadow versions={versions} onChange={load.reload} />}
            <Active versions={versions} />
          </>
        )}
      </Loaded>
    </>
  );
}

type Props = { versions: Versions; onChange: () => void };

function Proposals({ versions: { rule_set, proposals, shadow_version }, onChange }: Props) {
  const [caller, action, author] = [useCaller(), useAction(), useAuthor()];
  const [outcome, setOutcome] = useState("");
  const evolve = () =>
    action.run(async () => {
      setOutcome("");
      const run = await post<{ labels: number; labels_needed: number; proposals: unknown[] }>("evolve", {
        rule_set,
        author,
      });
      const figures = { labels: run.labels, more: run.labels_needed, n: run.proposals.length };
      if (run.labels_needed)
        setOutcome(t("It has {labels} labels, and needs about {more} more. Give some under Review.", figures));
      else
        setOutcome(
          t(
            figures.n ? "Labels read: {labels}. Proposals: {n}." : "Labels read: {labels}. They suggest no change.",
            figures,
          ),
        );
      onChange();
    });
  const button = may(caller, "admin") && (
    <button type="button" class="primary" aria-disabled={action.busy} onClick={evolve}>
      {t("Learn from the labels")}
    </button>
  );
  return (
    <Card title={t("Proposals")} aside={button}>
      {action.busy && <Busy>{t("Learning. With many labels this takes a minute or so; keep this page open.")}</Busy>}
      <Failure error={action.error} />
      <Notice>{outcome}</Notice>
      {proposals.length ? (
        <ul class="entries">
          {proposals.map(({ version, summary, created_at }, index) => (
            <li key={version}>
              <a class="text" href={link("proposal", { rule_set }, version)}>
                {summary}
              </a>
              <div class="row">
                <Standing of={proposals[index]} />
                {version === shadow_version && <Badge of="shadow" />}
                <small>{moment(created_at)}</small>
              </div>
            </li>
          ))}
        </ul>
      ) : (
        <p class="quiet">{t("No proposal is open. DLOS makes them from labels, so review some outputs first.")}</p>
      )}
    </Card>
  );
}

function History({ versions: { rule_set, history }, onChange }: Props) {
  const [shown, setShown] = useState(HISTORY_SHOWN);
  const rollBack = (signature: Signature) => post("versions/rollback", { rule_set, ...signature }).then(onChange);
  const button = may(useCaller(), "admin") && history.length > 1 && (
    <Confirm signed label={t("Roll back")} question={t("Go back one version?")} onConfirm={rollBack}>
      {t("It decides from the next call on. The present version stays in the history.")}
    </Confirm>
  );
  return (
    <Card title={t("History")} aside={button}>
      <ol class="entries">
        {history.slice(0, shown).map(({ version, kind, author, reason, created_at }, index) => (
          <li key={created_at}>
            <div class="row">
              <a href={link("version", { rule_set, against: history[index + 1]?.version }, version)}>
                <code>{short(version)}</code>
              </a>
              <strong>{named(KINDS, kind)}</strong>
              {index === 0 && <Badge of="active" />}
              <small class="pushed">{moment(created_at)}</small>
            </div>
            <small class="text">{[author, reason].filter(Boolean).join(": ")}</small>
          </li>
        ))}
      </ol>
      {shown < history.length && (
        <button type="button" onClick={() => setShown(history.length)}>
          {t("Show more")}
        </button>
      )}
    </Card>
  );
}

function Shadow({ versions: { rule_set, shadow_version, shadow }, onChange }: Props) {
  const button = may(useCaller(), "admin") && (
    <Confirm
      label={t("Stop the shadow")}
      question={t("Stop the shadow?")}
      onConfirm={() => post("versions/shadow", { rule_set }).then(onChange)}
    >
      {t("Its comparisons so far are discarded.")}
    </Confirm>
  );
  return (
    <Card title={t("In shadow: {version}", { version: short(shadow_version) })} aside={button}>
      <small>{t("It judges each new decision beside the active version, and changes no answer.")}</small>
      {shadow && <FlipList flips={shadow} />}
    </Card>
  );
}

function Active({ versions: { rule_set, active_version: version } }: { versions: Versions }) {
  const load = useLoad((signal) => get<Export>("versions/export", { rule_set, version }, signal), [rule_set, version]);
  return <Loaded load={load}>{(content) => <Content of={content} />}</Loaded>;
}
