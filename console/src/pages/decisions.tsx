import { useState } from "preact/hooks";
import { get, type Query } from "../api";
import type { Summary } from "../contract";
import { downloadSheet } from "../files";
import { useAction, useLoad } from "../loading";
import { nameOf } from "../parts/badge";
import { DecisionList } from "../parts/decision-list";
import { Card, Empty, Failure, Heading, Loaded, Notice } from "../parts/states";
import { go, link, type Route } from "../route";
import { useCaller } from "../session";
import { t } from "../words";

const PAGE = 50;
const EXPORT_PAGE = 1000;
const MOST_EXPORTED = 100_000;
const FILTERS = ["text", "rule_set", "decision", "rule_id", "session_id", "since", "until"];
const DECISIONS = ["DECISION_PASS", "DECISION_REWRITE", "DECISION_BLOCK"];

async function page(query: Query, limit: number, signal?: AbortSignal) {
  const order = { ...query, all_rule_sets: !query.rule_set, limit };
  return (await get<{ decisions: Summary[] }>("decisions", order, signal)).decisions;
}

export function DecisionsPage({ query }: Route) {
  const filters = Object.fromEntries(Object.entries(query).filter(([name]) => FILTERS.includes(name)));
  const { after } = query;
  // One more than is shown tells whether there is another page.
  const found = useLoad((signal) => page({ ...filters, after }, PAGE + 1, signal), query);
  const exporting = useAction();
  const [exported, setExported] = useState("");
  const filtered = Object.keys(filters).length > 0;

  const exportAll = async () => {
    const rows: Summary[] = [];
    for (let more = true; more && rows.length < MOST_EXPORTED; ) {
      setExported(t("Exporting… {n}", { n: rows.length }));
      const next = await page({ ...filters, after: rows.at(-1)?.request_id }, EXPORT_PAGE).finally(() =>
        setExported(""),
      );
      rows.push(...next);
      more = next.length === EXPORT_PAGE;
    }
    downloadSheet("decisions.csv", [HEADINGS, ...rows.map(rowOf)]);
    const said =
      rows.length < MOST_EXPORTED
        ? "Decisions exported: {n}."
        : "Only the latest {n} were exported. Narrow the dates for the rest.";
    setExported(t(said, { n: rows.length }));
  };

  return (
    <>
      <Heading title={t("Decisions")} about={t("All that was decided, the latest first.")}>
        <button type="button" aria-disabled={exporting.busy} onClick={() => exporting.run(exportAll)}>
          {t("Export as CSV")}
        </button>
      </Heading>
      <Filters filters={filters} onSame={found.reload} />
      <Failure error={exporting.error} />
      <Notice>{exported}</Notice>
      <Loaded load={found}>
        {(decisions) =>
          decisions.length ? (
            <Card>
              <DecisionList decisions={decisions.slice(0, PAGE)} />
              {(after || decisions.length > PAGE) && (
                <div class="row end">
                  {after && (
                    <a class="button" href={link("decisions", filters)}>
                      {t("Back to the latest")}
                    </a>
                  )}
                  {decisions.length > PAGE && (
                    <a class="button" href={link("decisions", { ...filters, after: decisions[PAGE - 1].request_id })}>
                      {t("Older")}
                    </a>
                  )}
                </div>
              )}
            </Card>
          ) : (
            <Empty title={t(filtered ? "No decision fits" : "Nothing has been decided yet")}>
              {t(
                filtered
                  ? "Try fewer words, or clear the filters."
                  : "Send DLOS an output, or try one in the playground.",
              )}
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

const HEADINGS = [
  "request_id",
  "created_at",
  "rule_set",
  "version",
  "decision",
  "hri",
  "rule_ids",
  "session_id",
  "excerpt",
];
const rowOf = (each: Summary) => [
  ...[each.request_id, each.created_at, each.rule_set, each.rule_set_version, each.decision.replace("DECISION_", "")],
  ...[each.hri, each.rule_ids.join(", "), each.session_id, each.excerpt],
];

/** A link holds times in UTC, so that it means the same everywhere. The fields show them in local time. */
function localTime(time = "") {
  const date = new Date(time);
  return Number.isNaN(+date) ? "" : new Date(+date - 60_000 * date.getTimezoneOffset()).toISOString().slice(0, 16);
}

function Filters({ filters, onSame }: { filters: Record<string, string>; onSame: () => void }) {
  const { rule_sets } = useCaller();
  const [typed, setTyped] = useState({ over: filters, fields: filters });
  const fields = link("", typed.over) === link("", filters) ? typed.fields : filters;
  const set = (name: string, value: string) => setTyped({ over: filters, fields: { ...fields, [name]: value } });
  const bound = (name: string) => ({
    value: fields[name] ?? "",
    onInput: (event: Event) => set(name, (event.currentTarget as HTMLInputElement).value),
  });
  const timed = (name: string) => ({
    value: localTime(fields[name]),
    max: "9999-12-31T23:59",
    onChange: (event: Event) => {
      const { value } = event.currentTarget as HTMLInputElement;
      set(name, value && new Date(value).toISOString());
    },
  });
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    const id = fields.text?.trim().toLowerCase() ?? "";
    setTyped({ over: fields, fields });
    if (/^[0-9a-f]{32}$/.test(id)) go("decision", {}, id);
    else if (link("decisions", fields) === location.hash) onSame();
    else go("decisions", fields);
  };
  return (
    <search>
      <form class="card filters" onSubmit={submit}>
        <label class="wide">
          {t("Words, or a decision's id")}
          <input type="search" maxLength={200} {...bound("text")} />
        </label>
        <label>
          {t("Decision")}
          <select {...bound("decision")}>
            <option value="">{t("All")}</option>
            {DECISIONS.map((decision) => (
              <option key={decision} value={decision}>
                {nameOf(decision)}
              </option>
            ))}
          </select>
        </label>
        <label>
          {t("Rule set")}
          <select {...bound("rule_set")}>
            <option value="">{t("All")}</option>
            {rule_sets.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
        <label>
          {t("Rule")}
          <input {...bound("rule_id")} />
        </label>
        <label>
          {t("Conversation")}
          <input {...bound("session_id")} />
        </label>
        <label>
          {t("From")}
          <input type="datetime-local" {...timed("since")} />
        </label>
        <label>
          {t("Until")}
          <input type="datetime-local" {...timed("until")} />
        </label>
        <div class="row end wide">
          {filters.session_id && <a href={link("conversation", {}, filters.session_id)}>{t("Show as a timeline")}</a>}
          <a class="button" href={link("decisions")} onClick={() => setTyped({ over: {}, fields: {} })}>
            {t("Clear")}
          </a>
          <button type="submit" class="primary">
            {t("Search")}
          </button>
        </div>
      </form>
    </search>
  );
}
