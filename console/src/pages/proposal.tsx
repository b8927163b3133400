import { post } from "../api";
import type { Figures, Proposal } from "../contract";
import { useAction } from "../loading";
import { Standing } from "../parts/badge";
import { Confirm, type Signature } from "../parts/confirm";
import { LineDiff } from "../parts/diff";
import { FlipList } from "../parts/flips";
import { Card, Empty, Failure, Heading, Loaded } from "../parts/states";
import { go, link, type Route } from "../route";
import { may, ruleSetOf, useCaller } from "../session";
import { moment, type Phrase, percent, short, t } from "../words";
import { useVersions } from "./rules";

const FIGURES: [keyof Figures, Phrase, better: 1 | -1][] = [
  ["cost", "Cost of mistakes, per output", -1],
  ["recall", "Rejected outputs that it flags", 1],
  ["false_alarms", "Accepted outputs that it flags", -1],
  ["precision", "Flags that are right", 1],
];

export function ProposalPage({ id: version, query }: Route) {
  const [caller, action] = [useCaller(), useAction()];
  const rule_set = ruleSetOf(query, caller);
  const load = useVersions(rule_set);
  const proposal = load.data?.proposals.find((each) => each.version === version);
  const shadowed = load.data?.shadow_version === version;
  const act = async (path: string, signature?: Signature) => {
    await post(`versions/${path}`, { rule_set, version, ...signature });
    go("rules", { rule_set });
  };
  return (
    <>
      <Heading
        title={`${t("Proposal")} ${short(version)}`}
        about={proposal ? `${rule_set} · ${proposal.author} · ${moment(proposal.created_at)}` : rule_set}
      >
        {proposal && may(caller, "admin") && (
          <>
            <Confirm label={t("Dismiss")} question={t("Dismiss this proposal?")} onConfirm={() => act("dismiss")}>
              {t("DLOS will not propose it again.")}
            </Confirm>
            {!shadowed && (
              <button type="button" aria-disabled={action.busy} onClick={() => action.run(() => act("shadow"))}>
                {t("Run in shadow")}
              </button>
            )}
            {proposal.passes_gate && (
              <Confirm
                signed
                primary
                label={t("Approve")}
                question={t("Approve this proposal?")}
                onConfirm={(signature) => act("activate", signature)}
              >
                {t("It decides from the next call on. The present version stays in the history.")}
              </Confirm>
            )}
          </>
        )}
      </Heading>
      <Failure error={action.error} />
      <Loaded load={load}>
        {({ shadow }) =>
          proposal ? (
            <>
              <Proof proposal={proposal} />
              {shadowed && shadow && (
                <Card title={t("In shadow: {version}", { version: short(version) })}>
                  <FlipList flips={shadow} />
                </Card>
              )}
            </>
          ) : (
            <Empty title={t("This proposal is no longer open")}>
              {t("It was approved, dismissed or replaced.")}{" "}
              <a href={link("rules", { rule_set })}>{t("All versions")}</a>
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

export function Proof({ proposal }: { proposal: Proposal }) {
  const { before, after } = proposal;
  return (
    <>
      <Card>
        <div class="verdict">
          <Standing of={proposal} />
          <p class="text">{proposal.summary}</p>
        </div>
        {proposal.obstacles.length > 0 && (
          <ul class="bullets">
            {proposal.obstacles.map((obstacle) => (
              <li key={obstacle}>{obstacle}</li>
            ))}
          </ul>
        )}
        {before && after && <Comparison before={before} after={after} />}
      </Card>
      <Card title={t("Decisions that it would flip")}>
        <FlipList flips={proposal.flips} />
      </Card>
      <Card title={t("Changes")}>
        <LineDiff diff={proposal.diff} />
      </Card>
    </>
  );
}

function Comparison({ before, after }: { before: Figures; after: Figures }) {
  return (
    <>
      <div class="scores">
        {FIGURES.map(([name, title, better]) => {
          const format = name === "cost" ? (cost: number) => cost.toFixed(3) : percent;
          const gain = better * Math.sign(after[name] - before[name]);
          return (
            <div key={name} class="gauge">
              <span>{t(title)}</span>
              <strong>
                <small>{format(before[name])} →</small> {format(after[name])}
              </strong>
              <span class={`badge ${["bad", "plain", "good"][gain + 1]}`}>
                {t((["Worse", "The same", "Better"] as const)[gain + 1])}
              </span>
            </div>
          );
        })}
      </div>
      <small>{t("Measured on labels that the proposal was not fitted on.")}</small>
    </>
  );
}
