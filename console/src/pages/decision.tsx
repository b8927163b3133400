import { readDecision } from "../api";
import type { Logged } from "../contract";
import { download } from "../files";
import { useLoad } from "../loading";
import { Badge } from "../parts/badge";
import { Context } from "../parts/context";
import { Feedback } from "../parts/feedback";
import { Checks } from "../parts/scores";
import { Card, Facts, Heading, Loaded, Notice } from "../parts/states";
import { authorOf, Delivery, Verdict } from "../parts/verdict";
import { decisionLink, link, type Route } from "../route";
import { moment, score, short, t } from "../words";

export function DecisionPage({ id }: Route) {
  const load = useLoad((signal) => readDecision(id, signal), id);
  const save = () => download(`decision-${id}.json`, [JSON.stringify(load.data, null, 2)], "application/json");
  return (
    <>
      <Heading title={`${t("Decision")} ${short(id)}`} about={load.data && moment(load.data.created_at)}>
        {load.data && (
          <button type="button" onClick={save}>
            {t("Download as JSON")}
          </button>
        )}
      </Heading>
      <Loaded load={load}>
        {(logged) => (
          <>
            <Notice>
              {!logged.request &&
                t("The log holds no text of this decision: {why}.", { why: logged.not_replayable_reason })}
            </Notice>
            <Notice>
              {logged.delivery?.decision === "DECISION_BLOCK" &&
                logged.response.decision !== "DECISION_BLOCK" &&
                t("This is one attempt of a run that was blocked in the end.")}
            </Notice>
            <Verdict output={logged.request?.output ?? ""} calls={logged.request?.tool_calls} of={logged.response} />
            <div class="split">
              <div class="stack">
                {logged.delivery && <Attempts logged={logged} delivery={logged.delivery} />}
                <Card title={t("What it was judged against")}>
                  <Context of={logged} />
                </Card>
                <Card title={t("Checkers")}>
                  <Checks checks={logged.response.checks} />
                </Card>
              </div>
              <div class="stack">
                <Feedback on={logged} onChange={load.reload} />
                <Particulars logged={logged} />
              </div>
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}

function Attempts({ logged, delivery }: { logged: Logged; delivery: NonNullable<Logged["delivery"]> }) {
  const read = (signal: AbortSignal) =>
    Promise.all(delivery.request_ids.map((id) => (id === logged.request_id ? logged : readDecision(id, signal))));
  return (
    <Loaded load={useLoad(read, logged.request_id)}>
      {(attempts) => (
        <>
          {logged.request && <Delivery draft={attempts[0].request?.output ?? ""} of={delivery} />}
          {attempts.length > 1 && (
            <Card title={t("Rewrite attempts")}>
              <ol class="attempts">
                {attempts.map((each, index) => (
                  <li key={each.request_id} aria-current={each.request_id === logged.request_id}>
                    <div class="row">
                      <a href={decisionLink(each.request_id)}>
                        {index + 1}. {authorOf(each.delivery?.author ?? "")}
                      </a>
                      <small class="pushed">HRI {score(each.response.hri)}</small>
                      <Badge of={each.response.decision} />
                    </div>
                    <p class="text">{each.request?.output}</p>
                    {each.delivery?.note && <small>{each.delivery.note}</small>}
                  </li>
                ))}
              </ol>
            </Card>
          )}
        </>
      )}
    </Loaded>
  );
}

function Particulars({ logged }: { logged: Logged }) {
  const { rule_set, rule_set_version, state } = logged.response;
  const session = logged.request?.session_id;
  // A masked id names no conversation.
  const timeline = session?.includes("****")
    ? session
    : session && <a href={link("conversation", {}, session)}>{session}</a>;
  return (
    <Card title={t("Particulars")}>
      <Facts
        rows={[
          [t("Id"), <code key="id">{logged.request_id}</code>],
          [
            t("Rule set"),
            <a key="version" href={link("version", { rule_set }, rule_set_version)}>
              {rule_set} · {short(rule_set_version)}
            </a>,
          ],
          [t("Conversation"), timeline],
          [t("State"), state],
          [t("API key"), logged.key_id],
          [t("Can be replayed"), logged.replayable ? t("Yes") : t("No: {why}", { why: logged.not_replayable_reason })],
        ]}
      />
      <details>
        <summary>{t("Versions of checkers and models")}</summary>
        <Facts
          rows={[
            ...logged.checkers.map(({ checker, version }): [string, string] => [checker, version]),
            ...Object.entries(logged.models).sort(),
          ]}
        />
      </details>
    </Card>
  );
}
