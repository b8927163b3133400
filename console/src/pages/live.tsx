import { useState } from "preact/hooks";
import { get } from "../api";
import type { Activity, Plugin, Slice, Summary } from "../contract";
import { useLoad } from "../loading";
import { Badge } from "../parts/badge";
import { Chart } from "../parts/chart";
import { Pick, RuleSetPick } from "../parts/choices";
import { DecisionList } from "../parts/decision-list";
import { Card, Empty, Heading, Loaded, Scroller } from "../parts/states";
import { go, link, type Route } from "../route";
import { count, milliseconds, moment, percent, t } from "../words";

const totalOf = (slice: Slice) => slice.passed + slice.rewritten + slice.blocked;

export function LivePage({ query }: Route) {
  const { rule_set = "", minutes = "60" } = query;
  const [paused, setPaused] = useState(false);
  const every = (seconds: number) => (paused ? 0 : seconds);
  const activity = useLoad(
    (signal) => get<Activity>("activity", { rule_set, minutes }, signal),
    query,
    every(Number(minutes) > 60 ? 30 : 5),
  );
  const latest = useLoad(
    (signal) => get<{ decisions: Summary[] }>("decisions", { rule_set, all_rule_sets: !rule_set, limit: 10 }, signal),
    rule_set,
    every(2),
  );
  const plugins = useLoad((signal) => get<{ plugins: Plugin[] }>("plugins", {}, signal), "", every(10));
  return (
    <>
      <Heading title={t("Live")} about={t(paused ? "Paused." : "Decisions as they happen.")}>
        <RuleSetPick all value={rule_set} onPick={(rule_set) => go("live", { ...query, rule_set })} />
        <Pick
          label={t("Period")}
          value={minutes}
          options={[
            ["15", t("15 minutes")],
            ["60", t("1 hour")],
            ["1440", t("24 hours")],
            ["10080", t("7 days")],
          ]}
          onPick={(minutes) => go("live", { ...query, minutes })}
        />
        <button type="button" onClick={() => setPaused(!paused)}>
          {t(paused ? "Resume" : "Pause")}
        </button>
      </Heading>
      <Loaded load={activity}>
        {(data) =>
          data.slices.some(totalOf) ? (
            <Figures activity={data} ruleSet={rule_set} />
          ) : (
            <Empty title={t("No decision in this period")}>
              {t("Choose a longer period, send DLOS an output, or try one in the playground.")}
            </Empty>
          )
        }
      </Loaded>
      <div class="split">
        <Card title={t("Latest decisions")} aside={<a href={link("decisions", { rule_set })}>{t("See all")}</a>}>
          <Loaded load={latest}>
            {({ decisions }) =>
              decisions.length ? (
                <DecisionList brief decisions={decisions} />
              ) : (
                <p class="quiet">{t("The first will appear here by itself.")}</p>
              )
            }
          </Loaded>
        </Card>
        <div class="stack">
          {activity.data && <Ranking activity={activity.data} ruleSet={rule_set} />}
          <Card title={t("Plugins")}>
            <Loaded load={plugins}>
              {(data) => (
                <ul class="lines">
                  {data.plugins.map(({ name, health, cause, manifest }) => (
                    <li key={name}>
                      <strong>{name}</strong>
                      <small>{cause || (manifest && `${t("Version")} ${manifest.version.split("+")[0]}`)}</small>
                      <Badge of={health} />
                    </li>
                  ))}
                </ul>
              )}
            </Loaded>
          </Card>
        </div>
      </div>
      {activity.data?.slices.some(totalOf) && <Table activity={activity.data} />}{" "}
    </>
  );
}

type Props = { activity: Activity; ruleSet: string };

const kindsOf = () =>
  [
    { decision: "DECISION_PASS", name: t("Pass"), look: "good", field: "passed" },
    { decision: "DECISION_REWRITE", name: t("Rewrite"), look: "warn", field: "rewritten" },
    { decision: "DECISION_BLOCK", name: t("Block"), look: "bad", field: "blocked" },
  ] as const;

const listing = ({ activity, ruleSet }: Props, filter: object) =>
  link("decisions", { rule_set: ruleSet, since: activity.slices[0].start, ...filter });

function Figures(props: Props) {
  const { slices } = props.activity;
  const times = slices.map((slice) => Date.parse(slice.start) / 1000);
  const sum = (value: (slice: Slice) => number) => slices.reduce((total, slice) => total + value(slice), 0);
  const each = (value: (slice: Slice) => number) => slices.map((slice) => (totalOf(slice) ? value(slice) : null));
  const kinds = kindsOf();
  const unchecked = sum((slice) => slice.facts_unchecked);
  return (
    <>
      <div class="totals">
        <a class="card" href={listing(props, {})}>
          <span>{t("Decisions")}</span>
          <strong>{count(sum(totalOf))}</strong>
        </a>
        {kinds.map(({ decision, field }) => (
          <a key={decision} class="card" href={listing(props, { decision })}>
            <Badge of={decision} />
            <strong>
              {count(sum((slice) => slice[field]))}{" "}
              <small>{percent(sum((slice) => slice[field]) / sum(totalOf))}</small>
            </strong>
          </a>
        ))}
      </div>
      {unchecked > 0 && (
        <div class="notice">
          <div>
            <strong>
              {t("Facts were not checked in {share} of these decisions.", {
                share: percent(unchecked / sum(totalOf)),
              })}
            </strong>
            <p>
              {t(
                "Most often DLOS had no evidence. Send your documents as evidence, put them between <context> tags in the prompt, or name a collection in the rule set. Each decision gives its own reason.",
              )}
            </p>
          </div>
        </div>
      )}
      <div class="trio">
        <Card title={t("Volume")}>
          <Chart
            bars
            label={t("Volume")}
            times={times}
            format={count}
            series={[{ name: t("Decisions"), look: "accent", values: slices.map(totalOf) }]}
          />
        </Card>
        <Card title={t("Decision mix")}>
          <Chart
            bars
            label={t("Decision mix")}
            times={times}
            format={(share) => `${Math.round(share)}%`}
            series={kinds.map((kind) => ({
              ...kind,
              values: each((slice) => (100 * slice[kind.field]) / totalOf(slice)),
            }))}
          />
        </Card>
        <Card title={t("Latency of the checks")}>
          <Chart
            label={t("Latency of the checks")}
            times={times}
            format={milliseconds}
            series={[
              { name: t("Median"), look: "accent", values: each((slice) => slice.median_ms) },
              { name: t("95th percentile"), look: "dashed", values: each((slice) => slice.p95_ms) },
            ]}
          />
        </Card>
      </div>
    </>
  );
}

function Ranking(props: Props) {
  const { rules } = props.activity;
  return (
    <Card title={t("Rules that fire most")}>
      {!rules.length && <p class="quiet">{t("No rule fired in this period.")}</p>}
      <ol class="ranking">
        {rules.map(({ rule_id, decisions }) => (
          <li key={rule_id}>
            <a href={listing(props, { rule_id })}>{rule_id}</a>
            <span>
              <i style={{ width: `${(100 * decisions) / rules[0].decisions}%` }} />
            </span>
            <span class="number">{count(decisions)}</span>
          </li>
        ))}
      </ol>
    </Card>
  );
}

function Table({ activity: { slices, sampled } }: { activity: Activity }) {
  const kinds = kindsOf();
  return (
    <details class="card">
      <summary>
        {t("The figures behind the charts")}{" "}
        {sampled && <small>{t("Latency and rules are estimated from a sample.")}</small>}
      </summary>
      <Scroller label={t("The figures behind the charts")}>
        <table>
          <thead>
            <tr>
              <th>{t("From")}</th>
              {[...kinds.map((kind) => kind.name), t("Median"), t("95th percentile")].map((name) => (
                <th key={name} class="number">
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {slices.filter(totalOf).map((slice) => (
              <tr key={slice.start}>
                <td>{moment(slice.start)}</td>
                {[
                  ...kinds.map((kind) => count(slice[kind.field])),
                  ...[slice.median_ms, slice.p95_ms].map(milliseconds),
                ].map((figure, index) => (
                  <td key={index} class="number">
                    {figure}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
    </details>
  );
}
