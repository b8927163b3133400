import { useState } from "preact/hooks";
import { get, post } from "../api";
import type { Export, Proposal } from "../contract";
import { download } from "../files";
import { useAction, useLoad } from "../loading";
import { Pick } from "../parts/choices";
import { useAuthor } from "../parts/confirm";
import { Busy, Empty, Failure, Heading, Loaded, Notice } from "../parts/states";
import { go, link, type Route } from "../route";
import { ruleSetOf, useCaller } from "../session";
import { count, t } from "../words";
import { Proof } from "./proposal";

type Trial = { proposal: Proposal; skipped: number };

// An edit is still there after a look at a decision that it would flip.
const edits = new WeakMap<object, Map<string, { toml: string; trial?: Trial }>>();

export function EditPage({ query }: Route) {
  const caller = useCaller();
  const rule_set = ruleSetOf(query, caller);
  const load = useLoad((signal) => get<Export>("versions/export", { rule_set }, signal), rule_set);
  return (
    <>
      <Heading
        title={t("Try an edit")}
        about={t("See what a change to {name} would do to recent traffic. Nothing goes live here.", { name: rule_set })}
      >
        <a class="button" href={link("rules", { rule_set })}>
          {t("All versions")}
        </a>
      </Heading>
      <Loaded load={load}>{(active) => <Editor key={active.version} ruleSet={rule_set} active={active} />}</Loaded>
    </>
  );
}

function Editor({ ruleSet, active }: { ruleSet: string; active: Export }) {
  const [caller, action, author] = [useCaller(), useAction(), useAuthor()];
  const own = edits.get(caller) ?? new Map();
  const [edit, setEdit] = useState<{ toml: string; trial?: Trial }>(own.get(active.version) ?? { toml: active.toml });
  const [limit, setLimit] = useState("100");
  edits.set(caller, own.set(active.version, edit));
  const { toml, trial } = edit;
  const ask = (keep: boolean) => post<Trial>("versions/try", { rule_set: ruleSet, toml, limit, author, keep });
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    action.run(async () => setEdit({ toml, trial: await ask(false) }));
  };
  const keep = () => action.run(async () => go("proposal", { rule_set: ruleSet }, (await ask(true)).proposal.version));
  return (
    <div class="pair">
      <form class="card" onSubmit={submit}>
        <label>
          {t("The rule set, as TOML")}
          <textarea
            class="code"
            rows={26}
            spellcheck={false}
            readOnly={action.busy}
            value={toml}
            onInput={(event) => setEdit({ toml: event.currentTarget.value })}
          />
        </label>
        <div class="row end">
          <Pick
            label={t("Latest decisions")}
            value={limit}
            options={[20, 100, 1000].map((n) => [String(n), count(n)])}
            onPick={setLimit}
          />
          <button type="button" class="pushed" onClick={() => setEdit({ toml: active.toml })}>
            {t("Start again")}
          </button>
          <button type="submit" class="primary" aria-disabled={action.busy}>
            {t("Try it")}
          </button>
        </div>
      </form>
      <div class="stack" aria-live="polite">
        <Failure error={action.error} />
        {action.busy && <Busy>{t("Judging recent decisions again…")}</Busy>}
        {trial ? (
          <>
            <div class="card">
              <div class="row">
                <button type="button" class="primary" aria-disabled={action.busy} onClick={keep}>
                  {t("Keep as a proposal")}
                </button>
                <button type="button" onClick={() => download(`${ruleSet}.toml`, [toml], "application/toml")}>
                  {t("Download as TOML")}
                </button>
              </div>
              <small>
                {t(
                  "A proposal can be approved or run in shadow. A later change to the rule files may replace it, so give the TOML to whoever keeps them.",
                )}
              </small>
            </div>
            <Notice>
              {trial.skipped > 0 &&
                t("Left out, because their text is masked or gone, or a check failed: {n}.", { n: trial.skipped })}
            </Notice>
            <Proof proposal={trial.proposal} />
          </>
        ) : (
          !action.busy &&
          !action.error && (
            <Empty title={t("Change something, then try it")}>
              {t("Move a threshold, or add a rule like this at the end:")}
              <code class="call">{'[[policy]]\nid = "no-refund-promise"\nmeans = ["We will refund you."]'}</code>
            </Empty>
          )
        )}
      </div>
    </div>
  );
}
