// The navigation, and the page that the address names.
import type { ComponentChildren, FunctionComponent } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { ConversationPage } from "./pages/conversation";
import { DecisionPage } from "./pages/decision";
import { DecisionsPage } from "./pages/decisions";
import { EditPage } from "./pages/edit";
import { KnowledgePage } from "./pages/knowledge";
import { LivePage } from "./pages/live";
import { PlaygroundPage } from "./pages/playground";
import { ProposalPage } from "./pages/proposal";
import { ReviewPage } from "./pages/review";
import { RulesPage } from "./pages/rules";
import { VersionPage } from "./pages/version";
import { Icon, type IconName } from "./parts/icon";
import { Empty, Guard, Heading } from "./parts/states";
import { link, type Route, useRoute } from "./route";
import { useScrollMemory } from "./scrolling";
import { may, type Right, useCaller } from "./session";
import { type Phrase, t } from "./words";

type Page = { view: FunctionComponent<Route>; needs: Right[]; title: Phrase; under?: string };

const PAGES = new Map<string, Page>([
  ["playground", { view: PlaygroundPage, needs: ["validate"], title: "Playground" }],
  ["live", { view: LivePage, needs: ["review"], title: "Live" }],
  ["decisions", { view: DecisionsPage, needs: ["review"], title: "Decisions" }],
  ["review", { view: ReviewPage, needs: ["review", "feedback"], title: "Review" }],
  ["rules", { view: RulesPage, needs: ["review"], title: "Rules" }],
  ["knowledge", { view: KnowledgePage, needs: ["review"], title: "Knowledge" }],
  ["decision", { view: DecisionPage, needs: ["review"], title: "Decision", under: "decisions" }],
  ["conversation", { view: ConversationPage, needs: ["review"], title: "Conversation", under: "decisions" }],
  ["proposal", { view: ProposalPage, needs: ["review"], title: "Proposal", under: "rules" }],
  ["version", { view: VersionPage, needs: ["review"], title: "Version", under: "rules" }],
  ["edit", { view: EditPage, needs: ["admin"], title: "Try an edit", under: "rules" }],
]);

export function Frame({ choices, onSignOut }: { choices: ComponentChildren; onSignOut: () => void }) {
  const [caller, route] = [useCaller(), useRoute()];
  const allows = (page: Page) => page.needs.every((right) => may(caller, right));
  const menu = [...PAGES].filter(([, page]) => !page.under && allows(page));
  const name = route.page || (menu[0]?.[0] ?? "decisions");
  const page = PAGES.get(name);
  const place = `${name}/${route.id}`;
  const leaf = `${place}/${route.query.after}`;
  const [main, arrivedAt] = [useRef<HTMLElement>(null), useRef(leaf)];

  useEffect(() => {
    document.title = `${t(page?.title ?? "No such page")} · DLOS`;
    if (arrivedAt.current === leaf) return;
    arrivedAt.current = leaf;
    // As after a real page load, the keyboard and screen readers start at the new content.
    main.current?.focus({ preventScroll: true });
    for (const scrolled of [window, main.current]) scrolled?.scrollTo(0, 0);
  });
  useScrollMemory(main, route);

  return (
    <div class="frame">
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        {t("Skip to the content")}
      </button>
      <header>
        <a class="brand" href="#/">
          <img src="console/icon.svg" alt="" /> DLOS
        </a>
        <nav aria-label={t("Pages")}>
          {menu.map(([each, { title }]) => (
            <a key={each} href={link(each)} aria-current={each === (page?.under ?? name) ? "page" : undefined}>
              <Icon name={each as IconName} /> {t(title)}
            </a>
          ))}
        </nav>
      </header>
      <main ref={main} tabIndex={-1}>
        {page && allows(page) ? (
          <Guard key={place}>
            <page.view {...route} />
          </Guard>
        ) : (
          <>
            <Heading title={t(page?.title ?? "No such page")} />
            <Empty title={t(page ? "Your key does not open this page" : "This link leads nowhere")}>
              {page
                ? t("Ask an administrator for a key with these scopes: {scopes}.", { scopes: page.needs.join(", ") })
                : t("Check that it is whole, or choose a page from the menu.")}
            </Empty>
          </>
        )}
      </main>
      <footer>
        {choices}
        {caller.key ? (
          <div class="who">
            <span>
              <strong>{caller.key.name}</strong>
              <small>{t("Tenant: {name}", { name: caller.tenant })}</small>
            </span>
            <button type="button" onClick={onSignOut}>
              {t("Sign out")}
            </button>
          </div>
        ) : (
          <small>{t("This server asks for no key.")}</small>
        )}
      </footer>
    </div>
  );
}
