import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/frame.css";
import "./styles/verdict.css";
import "./styles/pages.css";
import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { ApiError, get, holdKey, SIGNED_OUT } from "./api";
import type { Caller } from "./contract";
import { Frame } from "./frame";
import { useLoad } from "./loading";
import { SignIn } from "./pages/sign-in";
import { Choices } from "./parts/choices";
import { Loaded } from "./parts/states";
import { prefer, preferences } from "./preferences";
import { Session } from "./session";

function App() {
  const [, setPreferences] = useState({ ...preferences });
  const [visit, setVisit] = useState(0);
  const [refusal, setRefusal] = useState("");
  const caller = useLoad((signal) => get<Caller>("caller", {}, signal), visit);
  const choices = <Choices onChange={() => setPreferences({ ...preferences })} />;
  const signedIn = Boolean(caller.data);

  const enter = (key: string | null, remember = false) => {
    holdKey(key, remember);
    setRefusal("");
    setVisit((last) => last + 1);
  };

  useEffect(() => {
    const leave = (event: Event) => {
      holdKey(null);
      setRefusal((last) => (event as CustomEvent).detail || last);
      if (signedIn) setVisit((last) => last + 1);
    };
    addEventListener(SIGNED_OUT, leave);
    return () => removeEventListener(SIGNED_OUT, leave);
  }, [signedIn]);

  if (caller.data) {
    return (
      <Session.Provider value={caller.data}>
        <Frame choices={choices} onSignOut={() => enter(null)} />
      </Session.Provider>
    );
  }
  return (
    <main class="door">
      <h1 class="brand">
        <img src="console/icon.svg" alt="" /> DLOS
      </h1>
      {caller.error instanceof ApiError && caller.error.code === "UNAUTHENTICATED" ? (
        <SignIn refusal={refusal} onKey={enter} />
      ) : (
        <Loaded load={caller}>{() => null}</Loaded>
      )}
      {choices}
    </main>
  );
}

prefer({});
render(<App />, document.getElementById("app") as HTMLElement);
