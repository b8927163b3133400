// What changed: in a text by words, and in a rule set by lines.
import { diffArrays } from "diff";
import { useMemo } from "preact/hooks";
import { t } from "../words";
import { Scroller } from "./states";

const PATIENCE_MS = 300;
// Chinese has no spaces to split at.
const wordsOf = (text: string) => text.match(/\p{Script=Han}|(?:(?!\p{Script=Han})[\p{L}\p{N}\p{M}])+|\s+|./gsu) ?? [];

export function TextDiff({ before, after, whole = false }: { before: string; after: string; whole?: boolean }) {
  const changes = useMemo(
    () =>
      (!whole && diffArrays(wordsOf(before), wordsOf(after), { timeout: PATIENCE_MS })) || [
        { value: [before], removed: true, added: false },
        { value: [" "], removed: false, added: false },
        { value: [after], removed: false, added: true },
      ],
    [before, after, whole],
  );
  return (
    <p class="text output">
      {changes.map(({ value, added, removed }, index) => {
        const Changed = added ? "ins" : "del";
        return added || removed ? (
          <Changed key={index}>
            <span class="unseen">{t(added ? "Added:" : "Removed:")} </span>
            {value.join("")}
          </Changed>
        ) : (
          value.join("")
        );
      })}
    </p>
  );
}

const TONES: Record<string, string> = { "+": "added", "-": "removed", "@": "place" };

export function LineDiff({ diff }: { diff: string }) {
  if (!diff) return <p class="quiet">{t("They are the same.")}</p>;
  return (
    <Scroller label={t("Changes")}>
      <pre class="diff">
        {diff
          .trimEnd()
          .split("\n")
          .slice(2)
          .map((line, index) => (
            <div key={index} class={TONES[line[0]]}>
              {line.replace(/^@@.*?@@ ?/, "… ")}
            </div>
          ))}
      </pre>
    </Scroller>
  );
}
