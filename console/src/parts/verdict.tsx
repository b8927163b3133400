// One judged output in full, and what a run made of it.
import type { ComponentChildren } from "preact";
import type { Decision } from "../contract";
import { named, t } from "../words";
import { Badge } from "./badge";
import { TextDiff } from "./diff";
import { Marked } from "./marked";
import { Scores } from "./scores";
import { Card } from "./states";

export const authorOf = (author: string) =>
  named({ AUTHOR_CALLER: "The draft", AUTHOR_LLM: "Written by the LLM", AUTHOR_REPAIR: "Repaired by DLOS" }, author);

type Props = Parameters<typeof Marked>[0] & { aside?: ComponentChildren };

export function Verdict(props: Props) {
  const { of } = props;
  return (
    <>
      <Card>
        <div class="verdict">
          <Badge of={of.decision} />
          {of.shadow && <Badge of="shadow" />}
          <p class="text">{of.reason}</p>
          {props.aside}
        </div>
        <Scores of={of} />
        {of.unchecked.map(({ part, reason }, index) => (
          <p key={index} class="quiet text">
            {t("Not checked: {part}.", { part })} {reason}
          </p>
        ))}
      </Card>
      <Card title={t("Claims and findings")}>
        <Marked {...props} />
      </Card>
    </>
  );
}

type Delivered = { decision: Decision; final_output: string; reason: string };

export function Delivery({ draft, of }: { draft: string; of: Delivered }) {
  return (
    <Card title={t("What the user gets")} aside={<Badge of={of.decision} />}>
      {draft === of.final_output ? (
        <p class="quiet">{t("The output, as it is.")}</p>
      ) : (
        <>
          <TextDiff before={draft} after={of.final_output} whole={of.decision === "DECISION_BLOCK"} />
          <small class="text">{of.reason}</small>
        </>
      )}
    </Card>
  );
}
