import { useEffect, useRef } from "preact/hooks";
import { Icon } from "../parts/icon";
import { t } from "../words";

export function SignIn({ refusal, onKey }: { refusal: string; onKey: (key: string, remember: boolean) => void }) {
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => field.current?.focus(), []);
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    // A header can hold only printable ASCII, and a pasted key may bring more.
    onKey(String(form.get("key")).replace(/[^!-~]/g, "") || "?", form.has("remember"));
  };
  return (
    <form class="card" onSubmit={submit}>
      <h2>{t("Sign in")}</h2>
      {refusal && (
        <div class="notice bad" role="alert">
          <Icon name="warning" />
          <div>
            <strong>{t("That key was refused. Check it, or ask for a new one.")}</strong>
            <p>{refusal}</p>
          </div>
        </div>
      )}
      <label>
        {t("API key")}
        <input ref={field} name="key" type="password" autocomplete="current-password" placeholder="dlos_…" required />
      </label>
      <label class="check">
        <input name="remember" type="checkbox" /> {t("Stay signed in on this device")}
      </label>
      <button type="submit" class="primary">
        {t("Sign in")}
      </button>
      <small>
        {t("No key? Whoever runs DLOS can make you one:")}
        <code class="call">dlos keys create NAME --scope validate --scope feedback --scope review</code>
      </small>
    </form>
  );
}
