import type { Summary } from "../contract";
import { decisionLink } from "../route";
import { clock, moment, score, t } from "../words";
import { Badge } from "./badge";

/** At phone width each row folds into a small card. */
export function DecisionList({ decisions, brief = false }: { decisions: Summary[]; brief?: boolean }) {
  const today = new Date().toDateString();
  return (
    <table class="decisions">
      <thead>
        <tr>
          <th>{t("Decision")}</th>
          <th>{t("Output")}</th>
          {!brief && <th>{t("Rule set")}</th>}
          <th class="number">HRI</th>
          <th class="number">{t("Time")}</th>
        </tr>
      </thead>
      <tbody>
        {decisions.map((each) => (
          <tr key={each.request_id}>
            <td>
              <Badge of={each.decision} />
            </td>
            <td class="excerpt">
              <a href={decisionLink(each.request_id)}>{each.excerpt.trim() || t("(no text)")}</a>
              {each.rule_ids.length > 0 && <small>{each.rule_ids.join(", ")}</small>}
            </td>
            {!brief && <td>{each.rule_set}</td>}
            <td class="number">{score(each.hri)}</td>
            <td class="number quiet">
              {(brief && new Date(each.created_at).toDateString() === today ? clock : moment)(each.created_at)}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
