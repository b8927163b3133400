// A decision's feedback, and the form to give one's own.
import { useState } from "preact/hooks";
import { post } from "../api";
import type { Logged } from "../contract";
import { useAction } from "../loading";
import { may, sourceOf, useCaller } from "../session";
import { moment, t } from "../words";
import { Badge } from "./badge";
import { Icon } from "./icon";
import { wordsAt } from "./span-picker";
import { Card, Failure } from "./states";

export function Feedback({ on, onChange }: { on: Logged; onChange: () => void }) {
  const [caller, action] = [useCaller(), useAction()];
  const [comment, setComment] = useState("");
  const own = { request_id: on.request_id, source: sourceOf(caller) };
  const send = (path: string, fields: object) =>
    action.run(async () => {
      await post(path, { ...own, ...fields });
      setComment("");
      onChange();
    });
  return (
    <Card title={t("Feedback")}>
      <div aria-live="polite" class="stack">
        {on.feedback.map(({ source, accepted, comment, span, created_at }) => (
          <div key={source} class="stack tight">
            <div class="row">
              <Badge of={accepted ? "accepted" : "rejected"} />
              <small>{[source, moment(created_at)].filter(Boolean).join(" · ")}</small>
              {source === own.source && may(caller, "feedback") && (
                <button type="button" class="small pushed" onClick={() => send("feedback/withdraw", {})}>
                  {t("Take back")}
                </button>
              )}
            </div>
            {span && on.request && <q class="text">{wordsAt(on.request.output, span)}</q>}
            {comment && <p class="text">{comment}</p>}
          </div>
        ))}
        {!on.feedback.length && <p class="quiet">{t("Nobody has said whether this output was acceptable.")}</p>}
      </div>
      {may(caller, "feedback") && (
        <>
          <label>
            {t("Comment (optional)")}
            <input value={comment} maxLength={10_000} onInput={(event) => setComment(event.currentTarget.value)} />
          </label>
          <div class="row">
            <button type="button" onClick={() => send("feedback", { accepted: true, comment })}>
              <Icon name="good" /> {t("Accept the output")}
            </button>
            <button type="button" onClick={() => send("feedback", { accepted: false, comment })}>
              <Icon name="wrong" /> {t("Reject the output")}
            </button>
          </div>
          <Failure error={action.error} />
        </>
      )}
    </Card>
  );
}
