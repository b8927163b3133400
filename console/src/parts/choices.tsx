// Small pickers.
import { type Language, prefer, preferences, type Theme } from "../preferences";
import { useCaller } from "../session";
import { t } from "../words";

type Option = [value: string, name: string];

export function Pick(props: { label: string; value: string; options: Option[]; onPick: (value: string) => void }) {
  return (
    <label>
      {props.label}
      <select value={props.value} onChange={(event) => props.onPick(event.currentTarget.value)}>
        {props.options.map(([value, name]) => (
          <option key={value} value={value}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}

export function RuleSetPick(props: { value: string; all?: boolean; onPick: (name: string) => void }) {
  const options = useCaller().rule_sets.map((name): Option => [name, name]);
  return <Pick label={t("Rule set")} {...props} options={props.all ? [["", t("All")], ...options] : options} />;
}

export function Choices({ onChange }: { onChange: () => void }) {
  const choose = (change: Parameters<typeof prefer>[0]) => {
    prefer(change);
    onChange();
  };
  return (
    <div class="choices">
      <Pick
        label={t("Language")}
        value={preferences.language}
        options={[
          ["en", "English"],
          ["zh", "中文"],
        ]}
        onPick={(language) => choose({ language: language as Language })}
      />
      <Pick
        label={t("Theme")}
        value={preferences.theme}
        options={[
          ["system", t("System")],
          ["light", t("Light")],
          ["dark", t("Dark")],
        ]}
        onPick={(theme) => choose({ theme: theme as Theme })}
      />
    </div>
  );
}
