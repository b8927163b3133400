import { get, post } from "../api";
import type { Export } from "../contract";
import { download } from "../files";
import { useLoad } from "../loading";
import { Badge } from "../parts/badge";
import { Pick } from "../parts/choices";
import { Confirm, type Signature } from "../parts/confirm";
import { LineDiff } from "../parts/diff";
import { FlowDiagram } from "../parts/flow";
import { Card, Facts, Heading, Loaded, Scroller } from "../parts/states";
import { go, link, type Route } from "../route";
import { may, ruleSetOf, useCaller } from "../session";
import { named, percent, score, short, t } from "../words";
import { useVersions } from "./rules";

const ACTIONS = { "": "Rewrite", rewrite: "Rewrite", block: "Block", redact: "Redact", flag: "Only flag" } as const;

export function VersionPage({ id: version, query }: Route) {
  const caller = useCaller();
  const rule_set = ruleSetOf(query, caller);
  const versions = useVersions(rule_set).data;
  const content = useLoad(
    (signal) => get<Export>("versions/export", { rule_set, version }, signal),
    [rule_set, version],
  );
  const known = versions ? [...new Set([...versions.history.map((each) => each.version), versions.file_version])] : [];
  const others = known.filter((each) => each !== version);
  const before = query.against || others[0];
  const compared = useLoad(
    async (signal) => before && get<{ diff: string }>("versions/compare", { rule_set, before, after: version }, signal),
    [rule_set, before, version],
  );
  const active = versions?.active_version === version;
  const activate = async (signature: Signature) => {
    await post("versions/activate", { rule_set, version, ...signature });
    go("rules", { rule_set });
  };
  const pick = (
    <Pick
      label={t("Compared with")}
      value={before}
      options={others.map((each) => [each, short(each)])}
      onPick={(against) => go("version", { rule_set, against }, version)}
    />
  );
  return (
    <>
      <Heading title={`${t("Version")} ${short(version)}`} about={rule_set}>
        {active && <Badge of="active" />}
        <a class="button" href={link("rules", { rule_set })}>
          {t("All versions")}
        </a>
        {content.data && (
          <button
            type="button"
            onClick={() => download(`${rule_set}.toml`, [content.data?.toml ?? ""], "application/toml")}
          >
            {t("Download as TOML")}
          </button>
        )}
        {may(caller, "admin") && known.includes(version) && !active && (
          <Confirm
            signed
            primary
            label={t("Make it active")}
            question={t("Return to this version?")}
            onConfirm={activate}
          >
            {t("It decides from the next call on. The present version stays in the history.")}
          </Confirm>
        )}
      </Heading>
      <Loaded load={content}>
        {(data) => (
          <>
            {before && (
              <Card title={t("Changes")} aside={pick}>
                <Loaded load={compared}>{(answer) => answer && <LineDiff diff={answer.diff} />}</Loaded>
              </Card>
            )}
            <Content of={data} />
            <details class="card">
              <summary>{t("The whole version, as TOML")}</summary>
              <Scroller label="TOML">
                <pre>{data.toml}</pre>
              </Scroller>
            </details>
          </>
        )}
      </Loaded>
    </>
  );
}

export function Content({ of: { version, scale, rules } }: { of: Export }) {
  return (
    <>
      <Card title={t("Thresholds and weights")} aside={<code>{short(version)}</code>}>
        <div class="across">
          <Facts
            rows={[
              [t("Rewrite from"), score(scale.rewrite)],
              [t("Block from"), score(scale.block)],
              [t("Facts"), percent(scale.fcs)],
              [t("Reasoning"), percent(scale.rcs)],
              [t("State"), percent(scale.sas)],
            ]}
          />
        </div>
      </Card>
      <Card title={t("Policy")}>
        {rules.policy.length ? (
          <ul class="tiles">
            {rules.policy.map((rule) => (
              <li key={rule.id}>
                <div class="row apart">
                  <strong>{rule.id}</strong>
                  <span class="badge plain">{named(ACTIONS, rule.action)}</span>
                </div>
                {rule.message && <p class="text">{rule.message}</p>}
                <Facts
                  rows={[
                    [t("Says the like of"), rule.means.map((text) => `“${text}”`).join("\n")],
                    [t("Matches"), rule.pattern && <code key="pattern">{rule.pattern}</code>],
                    [t("When"), rule.when && <code key="when">{rule.when}</code>],
                  ]}
                />
              </li>
            ))}
          </ul>
        ) : (
          <p class="quiet">{t("It has no policy rule. An administrator can add one by trying an edit.")}</p>
        )}
      </Card>
      {rules.flow && (
        <Card title={t("Flow")}>
          <FlowDiagram flow={rules.flow} />
        </Card>
      )}
    </>
  );
}
