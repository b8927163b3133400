import { ApiError, get, readDecision } from "../api";
import type { Conversation, Logged, Summary } from "../contract";
import { useLoad } from "../loading";
import { Badge } from "../parts/badge";
import { factLines } from "../parts/context";
import { Calls } from "../parts/marked";
import { Card, Empty, Facts, Heading, Loaded } from "../parts/states";
import { decisionLink, link, type Route } from "../route";
import { moment, t } from "../words";

const PAGE = 40;

async function readTimeline(session_id: string, after: string | undefined, signal: AbortSignal) {
  const order = { session_id, after, all_rule_sets: true, limit: PAGE };
  const { decisions } = await get<{ decisions: Summary[] }>("decisions", order, signal);
  const records = await Promise.all(decisions.map((each) => readDecision(each.request_id, signal)));
  return { records: records.reverse(), earlier: decisions[PAGE - 1]?.request_id };
}

async function readMemory(id: string, signal: AbortSignal) {
  try {
    return (await get<{ conversation: Conversation }>(`conversations/${encodeURIComponent(id)}`, {}, signal))
      .conversation;
  } catch (error) {
    if (error instanceof ApiError && error.code === "NOT_FOUND") return null;
    throw error;
  }
}

export function ConversationPage({ id, query: { after } }: Route) {
  const timeline = useLoad(
    async (signal) => (id ? readTimeline(id, after, signal) : { records: [], earlier: "" }),
    [id, after],
  );
  const memory = useLoad((signal) => readMemory(id, signal), id);
  return (
    <>
      <Heading title={t("Conversation")} about={id}>
        {after && (
          <a class="button" href={link("conversation", {}, id)}>
            {t("Back to the latest")}
          </a>
        )}
      </Heading>
      <div class="split">
        <div class="stack">
          <Loaded load={timeline}>
            {({ records, earlier }) =>
              records.length ? (
                <Card
                  title={t("Timeline")}
                  aside={earlier && <a href={link("conversation", { after: earlier }, id)}>{t("Older")}</a>}
                >
                  <ol class="timeline">
                    {turnsOf(records).map((attempts) => (
                      <Turn key={attempts[0].request_id} attempts={attempts} />
                    ))}
                  </ol>
                </Card>
              ) : (
                <Empty title={t("No decision has this conversation's id")}>
                  {t("Check the id. An erased conversation leaves nothing under it.")}
                </Empty>
              )
            }
          </Loaded>
        </div>
        <Card title={t("What DLOS remembers now")}>
          <Loaded load={memory}>
            {(now) =>
              now ? (
                <Facts
                  rows={[
                    [t("State"), now.state || t("None")],
                    [t("Promises"), now.promises.join("\n") || t("None")],
                    [t("Established facts"), factLines(Object.entries(now.facts ?? {})) || t("None")],
                  ]}
                />
              ) : (
                <p class="quiet">{t("Nothing. It has expired or was forgotten, or no output was delivered.")}</p>
              )
            }
          </Loaded>
        </Card>
      </div>
    </>
  );
}

/** The attempts of one run are one turn. */
function turnsOf(records: Logged[]) {
  const turns = new Map<string, Logged[]>();
  for (const record of records) {
    const ids = record.delivery?.request_ids ?? [record.request_id];
    const order = (each: Logged) => ids.indexOf(each.request_id);
    turns.set(
      ids[0],
      [...(turns.get(ids[0]) ?? []), record].sort((one, other) => order(one) - order(other)),
    );
  }
  return [...turns.values()];
}

function Turn({ attempts }: { attempts: Logged[] }) {
  const [first, last] = [attempts[0], attempts[attempts.length - 1]];
  const { request, response, conversation, delivery } = first;
  const asked = request?.prompt || conversation?.turns.slice(-1).find((turn) => turn.origin === "ORIGIN_USER")?.text;
  const stands = last.response.shadow || (last.delivery ?? last.response).decision === "DECISION_PASS";
  const made = stands ? last.checkers.flatMap((checker) => checker.result?.changes?.promises ?? []) : [];
  const promises = made.filter((promise) => !conversation?.promises.includes(promise));
  const [before, after] = [conversation?.state, last.response.state];
  const replaced = delivery && request && delivery.final_output !== request.output;
  return (
    <li>
      <small>{moment(first.created_at)}</small>
      {asked && (
        <div class="bubble">
          <cite>{t("User")}</cite>
          <p class="text">{asked}</p>
        </div>
      )}
      <div class="bubble assistant">
        <div class="row">
          <cite>{t("Assistant")}</cite>
          <Badge of={response.decision} />
          {!stands && !replaced && <small>{t("Not delivered")}</small>}
          <a class="pushed" href={decisionLink(first.request_id)}>
            {t("Open the decision")}
          </a>
        </div>
        <p class="text">{request ? request.output : t("(no text)")}</p>
        <Calls calls={request?.tool_calls ?? []} />
        {response.findings.slice(0, 3).map((finding, index) => (
          <small key={index} class="text">
            <code>{finding.rule_id}</code> {finding.message}
          </small>
        ))}
        {replaced && (
          <p class="text">
            <cite>{t("Delivered instead:")}</cite> {delivery.final_output}
          </p>
        )}
      </div>
      {after && after !== before && (
        <p class="event">
          <cite>{t("State")}</cite> {before && `${before} → `}
          <strong>{after}</strong>
        </p>
      )}
      {promises.map((promise) => (
        <p key={promise} class="event text">
          <cite>{t("Promise")}</cite> {promise}
        </p>
      ))}
    </li>
  );
}
