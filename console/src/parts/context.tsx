// What an output was judged against.
import type { Logged, Turn } from "../contract";
import { named, t } from "../words";
import { Calls, Quotation } from "./marked";

const SPEAKERS = {
  ORIGIN_SYSTEM: "System prompt",
  ORIGIN_USER: "User",
  ORIGIN_ASSISTANT: "Assistant",
  ORIGIN_TOOL: "Tool",
} as const;

export function Context({ of: { request, conversation } }: { of: Logged }) {
  const turns = conversation?.turns ?? [];
  const facts = Object.entries(conversation?.facts ?? {});
  if (!request?.prompt && !request?.evidence.length && !turns.length && !facts.length) {
    return <p class="quiet">{t(request ? "No prompt, history or evidence came with it." : "There is no text.")}</p>;
  }
  return (
    <>
      {turns.length > 0 && (
        <details>
          <summary>{t("Earlier turns: {n}", { n: turns.length })}</summary>
          {turns.map((turn, index) => (
            <Said key={index} turn={turn} />
          ))}
        </details>
      )}
      {request?.prompt && <Quotation source={t("Prompt")} text={request.prompt} />}
      {facts.length > 0 && <Quotation source={t("Established facts")} text={factLines(facts)} />}
      {request?.evidence.map(({ id, text }, index) => (
        <details key={index} open={index < 3 && text.length < 1500}>
          <summary>{t("Evidence: {id}", { id: id || index + 1 })}</summary>
          <p class="text">{text}</p>
        </details>
      ))}
    </>
  );
}

export const factLines = (facts: [string, unknown][]) =>
  facts.map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`).join("\n");

function Said({ turn }: { turn: Turn }) {
  return (
    <>
      <Quotation source={named(SPEAKERS, turn.origin)} text={turn.text} />
      <Calls calls={turn.tool_calls} />
    </>
  );
}
