// The states of a call: under way, failed, or answered.
import { useEffect, useRef, useState } from "preact/hooks";

export type Load<T> = { data?: T; error?: Error; reload: () => void };

/** Loads anew when `key` changes. With `seconds`, it keeps loading while the tab is in view. */
export function useLoad<T>(load: (signal: AbortSignal) => Promise<T>, key: unknown, seconds = 0): Load<T> {
  const [state, setState] = useState<{ name?: string; data?: T; error?: Error }>({});
  const [round, setRound] = useState(0);
  const name = JSON.stringify([key]);
  const latest = useRef(load);
  latest.current = load;
  useEffect(() => {
    const leaving = new AbortController();
    let timer: number | undefined;
    const ask = async (first: boolean) => {
      if (first || !document.hidden) {
        const outcome = await latest.current(leaving.signal).then(
          (data) => ({ data, error: undefined }),
          (error: Error) => ({ error }),
        );
        if (leaving.signal.aborted) return;
        setState((old) => ({ ...(old.name === name ? old : {}), name, ...outcome }));
      }
      if (seconds) timer = setTimeout(ask, 1000 * seconds);
    };
    ask(true);
    return () => {
      leaving.abort();
      clearTimeout(timer);
    };
  }, [name, round, seconds]);
  return { ...(state.name === name ? state : {}), reload: () => setRound((last) => last + 1) };
}

export type Action = { busy: boolean; error?: Error; run: (work: () => Promise<unknown>) => Promise<void> };

/** One thing at a time: a second press while the first is under way does nothing. */
export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  const running = useRef(false);
  const run = async (work: () => Promise<unknown>) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    const error = await work().then(
      () => undefined,
      (failure: Error) => failure,
    );
    running.current = false;
    setState({ busy: false, error });
  };
  return { ...state, run };
}
