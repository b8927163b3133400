// What a page is built from, and what it shows while it has nothing to show.
import type { ComponentChildren } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { ApiError } from "../api";
import type { Load } from "../loading";
import { type Phrase, t } from "../words";
import { Icon } from "./icon";

type Children = { children?: ComponentChildren };

const ADVICE: Record<string, Phrase> = {
  UNREACHABLE: "DLOS did not answer. Check that it is running, and try again.",
  UNAVAILABLE: "DLOS cannot do this right now. Try again in a moment.",
  RESOURCE_EXHAUSTED: "DLOS is busy. Try again in a moment.",
  ABORTED: "Someone else is changing the same thing. Try again in a moment.",
  INVALID_ARGUMENT: "Correct this, and try again.",
  NOT_FOUND: "It is not there. Check the link; it may also have expired.",
  PERMISSION_DENIED: "Your key may not do this. Ask an administrator.",
  FAILED_PRECONDITION: "This cannot be done as things stand.",
  INTERNAL: "Something went wrong in DLOS. Tell whoever runs it.",
};

export function Heading({ title, about, children }: { title: ComponentChildren; about?: string } & Children) {
  return (
    <div class="heading">
      <div>
        <h1>{title}</h1>
        {about && <p>{about}</p>}
      </div>
      {children && <div class="row end">{children}</div>}
    </div>
  );
}

export function Card({ title, aside, children }: { title?: string; aside?: ComponentChildren } & Children) {
  return (
    <section class="card">
      {title && (
        <div class="row apart">
          <h2>{title}</h2>
          {aside}
        </div>
      )}
      {children}
    </section>
  );
}

export function Empty({ title, children }: { title: string } & Children) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function Busy({ children }: Children) {
  return (
    <p class="busy" role="status">
      {children ?? t("Loading…")}
    </p>
  );
}

export function Failure({ error, onRetry }: { error?: Error; onRetry?: () => void }) {
  if (!error) return null;
  const advice = error instanceof ApiError ? (ADVICE[error.code] ?? ADVICE.INTERNAL) : ADVICE.INVALID_ARGUMENT;
  return (
    <div class="notice bad" role="alert">
      <Icon name="warning" />
      <div>
        <strong>{t(advice)}</strong>
        {error.message && <p class="text">{error.message}</p>}
      </div>
      {onRetry && (
        <button type="button" onClick={onRetry}>
          {t("Try again")}
        </button>
      )}
    </div>
  );
}

/** A fault in one page leaves the rest of the console working. */
export function Guard({ children }: Children) {
  const [error, reset] = useErrorBoundary((fault) => reportError(fault));
  return error ? <Failure error={new ApiError("INTERNAL", String(error))} onRetry={reset} /> : children;
}

/** It is always there, since a screen reader announces only changes to a region that it knows. */
export function Notice({ children }: Children) {
  return (
    <div role="status" class={children ? "notice" : "unseen"}>
      {children}
    </div>
  );
}

/** What was loaded stays in view when loading it again fails. */
export function Loaded<T>({ load, children }: { load: Load<T>; children: (data: T) => ComponentChildren }) {
  return (
    <>
      <Failure error={load.error} onRetry={load.reload} />
      {load.data === undefined ? !load.error && <Busy /> : children(load.data)}
    </>
  );
}

export function Facts({ rows }: { rows: [string, ComponentChildren][] }) {
  return (
    <dl class="facts">
      {rows
        .filter(([, value]) => value)
        .map(([name, value], index) => (
          <div key={index}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** What may scroll must be within the keyboard's reach. */
export function Scroller({ label, children }: { label: string } & Children) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys scroll it
    <section class="scroller" aria-label={label} tabIndex={0}>
      {children}
    </section>
  );
}
