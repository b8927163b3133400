// The decisions that another version would make differently.
import { useState } from "preact/hooks";
import { readDecision } from "../api";
import type { Flip, Flips } from "../contract";
import { useLoad } from "../loading";
import { decisionLink } from "../route";
import { short, t } from "../words";
import { Badge } from "./badge";

const AT_ONCE = 8;

export function FlipList({ flips }: { flips: Flips }) {
  const [shown, setShown] = useState(AT_ONCE);
  const { compared, stricter, softer, examples } = flips;
  if (!compared)
    return <p class="quiet">{t("There is no decision to compare yet. Come back when there has been traffic.")}</p>;
  return (
    <>
      <p>
        {t("Decisions compared: {compared}. Stricter: {stricter}. Softer: {softer}.", { compared, stricter, softer })}
      </p>
      {examples.length > 0 && (
        <ul class="flips">
          {examples.slice(0, shown).map((flip) => (
            <Row key={flip.request_id} flip={flip} />
          ))}
        </ul>
      )}
      {shown < examples.length && (
        <button type="button" onClick={() => setShown(shown + 2 * AT_ONCE)}>
          {t("Show more")}
        </button>
      )}
    </>
  );
}

function Row({ flip }: { flip: Flip }) {
  const { data } = useLoad((signal) => readDecision(flip.request_id, signal), flip.request_id);
  const said = data?.request?.output || data?.request?.tool_calls.map((call) => `${call.name}(…)`).join(" ");
  return (
    <li>
      <span class="row">
        <Badge of={flip.before} /> → <Badge of={flip.after} />
      </span>
      <a href={decisionLink(flip.request_id)}>{said?.slice(0, 200) || short(flip.request_id)}</a>
      {flip.accepted !== undefined && (
        <small>{t(flip.accepted ? "A person accepted it" : "A person rejected it")}</small>
      )}
    </li>
  );
}
