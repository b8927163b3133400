// A button that asks before it acts. A change to the rules also asks who makes it, and why.
import type { ComponentChildren } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import type { Caller } from "../contract";
import { useAction } from "../loading";
import { useCaller } from "../session";
import { t } from "../words";
import { Busy, Failure } from "./states";

export type Signature = { author: string; reason: string };
type Props = {
  label: string;
  question: string;
  signed?: boolean;
  primary?: boolean;
  onConfirm: (signature: Signature) => Promise<unknown>;
  children?: ComponentChildren;
};

// Two people may sign in at one browser.
const authorSlot = ({ key }: Caller) => `dlos-author-${key?.id ?? ""}`;

export function useAuthor() {
  const caller = useCaller();
  return localStorage.getItem(authorSlot(caller)) ?? caller.key?.name ?? "";
}

export function Confirm(props: Props) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={props.primary ? "primary" : ""} onClick={() => setOpen(true)}>
        {props.label}
      </button>
      {open && <Question {...props} onClose={() => setOpen(false)} />}
    </>
  );
}

function Question({ label, question, signed, onConfirm, onClose, children }: Props & { onClose: () => void }) {
  const [dialog, action, title, author] = [useRef<HTMLDialogElement>(null), useAction(), useId(), useAuthor()];
  const slot = authorSlot(useCaller());
  useEffect(() => dialog.current?.showModal(), []);
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    const signature = Object.fromEntries(new FormData(event.currentTarget as HTMLFormElement)) as Signature;
    action.run(async () => {
      await onConfirm(signature);
      if (signed) localStorage.setItem(slot, signature.author);
      dialog.current?.close();
    });
  };
  return (
    <dialog ref={dialog} aria-labelledby={title} onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        <h2 id={title}>{question}</h2>
        {children && <p>{children}</p>}
        {signed && (
          <>
            <label>
              {t("Your name")}
              <input name="author" defaultValue={author} required maxLength={256} />
            </label>
            <label>
              {t("Reason, for the history")}
              <input name="reason" maxLength={2000} />
            </label>
          </>
        )}
        <Failure error={action.error} />
        {action.busy && <Busy>{t("Working…")}</Busy>}
        <div class="row end">
          <button type="button" onClick={() => dialog.current?.close()}>
            {t("Cancel")}
          </button>
          <button type="submit" class="primary" aria-disabled={action.busy}>
            {label}
          </button>
        </div>
      </form>
    </dialog>
  );
}
