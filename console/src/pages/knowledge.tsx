import { useLayoutEffect, useState } from "preact/hooks";
import { get, post } from "../api";
import type { Collections, Passage } from "../contract";
import { base64Of } from "../files";
import { useAction, useLoad } from "../loading";
import { Confirm } from "../parts/confirm";
import { Quotation, spelled } from "../parts/marked";
import { Busy, Card, Empty, Failure, Heading, Loaded, Notice } from "../parts/states";
import { go, link, type Route } from "../route";
import { isPinned, may, useCaller } from "../session";
import { score, t } from "../words";

type Added = { added: number; updated: number; unchanged: number; faults: { name: string; cause: string }[] };
type Found = { hits: { passage: Passage; score: number }[]; retrieved: Passage[] };

// A request holds 32 MiB, and base64 takes a third more.
const MOST_MEGABYTES = 23;
const DOCUMENTS_PER_PAGE = 1000;
const FORMATS = ".txt,.md,.markdown,.html,.htm,.pdf,.docx,.xlsx,.xlsm,.pptx,.csv,.tsv,.json,.jsonl,.ttl,.nt";

export function KnowledgePage({ query }: Route) {
  const caller = useCaller();
  const changes = may(caller, "admin") && !isPinned(caller);
  const [edition, setEdition] = useState(0);
  const load = useLoad((signal) => get<Collections>("knowledge", {}, signal), "");
  const name = query.collection || load.data?.collections[0]?.name;
  const renew = () => {
    load.reload();
    setEdition((last) => last + 1);
  };
  return (
    <>
      <Heading title={t("Knowledge")} about={t("The documents that claims are checked against.")} />
      <Loaded load={load}>
        {({ collections }) => (
          <div class="playground">
            <div class="stack">
              {collections.length > 0 && (
                <Card title={t("Collections")}>
                  <ul class="entries">
                    {collections.map((each) => (
                      <li key={each.name} aria-current={each.name === name}>
                        <a href={link("knowledge", { collection: each.name })}>{each.name}</a>
                        <small>{each.fault || t("Documents: {documents}. Passages: {passages}.", { ...each })}</small>
                        {each.outdated_documents > 0 && (
                          <small>
                            {t("Read by an older reader: {n}. Upload them again.", { n: each.outdated_documents })}
                          </small>
                        )}
                      </li>
                    ))}
                  </ul>
                </Card>
              )}
              {changes && <Upload collection={name ?? ""} onAdded={renew} />}
            </div>
            <div class="stack">
              {name ? (
                <>
                  <Search key={name} collection={name} claim={query.claim ?? ""} edition={edition} />
                  <Documents
                    collection={name}
                    after={query.after}
                    edition={edition}
                    onRemoved={changes ? renew : undefined}
                  />
                </>
              ) : (
                <Empty title={t("There is no collection yet")}>
                  {t(
                    changes
                      ? "Upload a handbook or a price list, and claims can be checked against it."
                      : "Ask an administrator to upload some documents.",
                  )}
                </Empty>
              )}
            </div>
          </div>
        )}
      </Loaded>
    </>
  );
}

function Upload({ collection, onAdded }: { collection: string; onAdded: () => void }) {
  const action = useAction();
  const [report, setReport] = useState<Added>();
  const [typed, setTyped] = useState<string>();
  const name = typed ?? collection;
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    const fields = new FormData(form);
    const files = fields.getAll("files") as File[];
    action.run(async () => {
      setReport(undefined);
      if (files.reduce((sum, file) => sum + file.size, 0) > MOST_MEGABYTES * 2 ** 20) {
        throw new Error(
          t("Upload at most {n} MB at a time. A larger file needs the command dlos knowledge add.", {
            n: MOST_MEGABYTES,
          }),
        );
      }
      const documents = await Promise.all(
        files.map(async (file) => ({ name: file.name, content: await base64Of(file) })),
      );
      // A browser does not say which folder a file is from, so two of one name may be different documents.
      const order = { collection: name.trim(), documents, keep_existing: !fields.has("replace") };
      const added = await post<Added>("knowledge/add", order);
      setReport(added);
      if (added.added + added.updated + added.unchanged === 0) return;
      (form.elements.namedItem("files") as HTMLInputElement).value = "";
      setTyped(undefined);
      go("knowledge", { collection: name.trim() });
      onAdded();
    });
  };
  return (
    <form class="card" onSubmit={submit}>
      <h2>{t("Upload documents")}</h2>
      <label>
        {t("Collection, new or existing")}
        <input value={name} required maxLength={64} onInput={(event) => setTyped(event.currentTarget.value)} />
      </label>
      <label>
        {t("Files")}
        <input name="files" type="file" accept={FORMATS} multiple required />
      </label>
      <small>{t("Text, Markdown, HTML, PDF, Word, Excel, PowerPoint, CSV, JSON or Turtle.")}</small>
      <label class="check">
        <input name="replace" type="checkbox" /> {t("Replace documents of the same name")}
      </label>
      <button type="submit" class="primary" aria-disabled={action.busy}>
        {t("Upload")}
      </button>
      {action.busy && <Busy>{t("Reading the files. Long ones take minutes; keep this page open.")}</Busy>}
      <Failure error={action.error} />
      <Notice>
        {report && t("Added: {added}. Updated: {updated}. Unchanged: {unchanged}.", { ...report, faults: 0 })}
      </Notice>
      {report?.faults.map(({ name, cause }, index) => (
        <Failure key={index} error={new Error(`${name}: ${cause}`)} />
      ))}
    </form>
  );
}

function Search({ collection, claim, edition }: { collection: string; claim: string; edition: number }) {
  const found = useLoad(
    async (signal) => (claim ? post<Found>("knowledge/search", { collection, query: claim, limit: 5 }, signal) : null),
    [collection, claim, edition],
  );
  const [typed, setTyped] = useState(claim);
  useLayoutEffect(() => setTyped(claim), [claim]);
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    go("knowledge", { collection, claim: typed.trim() });
  };
  return (
    <Card title={t("What would a claim retrieve from {name}?", { name: collection })}>
      <form class="row end" onSubmit={submit}>
        <label class="grows">
          {t("Claim")}
          <input
            type="search"
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
            maxLength={2000}
            required
          />
        </label>
        <button type="submit" class="primary">
          {t("Search")}
        </button>
      </form>
      <div class="stack" aria-live="polite">
        <Loaded load={found}>
          {(data) =>
            data ? (
              <>
                <h3>{t("It would be judged against")}</h3>
                {data.retrieved.map(({ place, text }, index) => (
                  <Quotation key={index} source={spelled(place)} text={text} />
                ))}
                {!data.retrieved.length && (
                  <p class="quiet">{t("Nothing here speaks of it. Upload a document that does, or use its words.")}</p>
                )}
                <details open={!data.retrieved.length}>
                  <summary>{t("The nearest passages, with their fit")}</summary>
                  {data.hits.map((hit, index) => (
                    <Quotation
                      key={index}
                      source={`${score(hit.score)} · ${spelled(hit.passage.place)}`}
                      text={hit.passage.text}
                    />
                  ))}
                </details>
              </>
            ) : (
              <p class="quiet">{t("Type a sentence that your assistant might say.")}</p>
            )
          }
        </Loaded>
      </div>
    </Card>
  );
}

function Documents(props: { collection: string; after?: string; edition: number; onRemoved?: () => void }) {
  const { collection, after, edition, onRemoved } = props;
  const load = useLoad(
    (signal) => get<Collections>("knowledge", { collection, after }, signal),
    [collection, after, edition],
  );
  const remove = async (which: object) => {
    await post("knowledge/remove", { collection, ...which });
    if ("all" in which) go("knowledge");
    onRemoved?.();
  };
  const removeAll = onRemoved && !load.error && (
    <Confirm
      label={t("Remove the collection")}
      question={t("Remove {name}?", { name: collection })}
      onConfirm={() => remove({ all: true })}
    >
      {t("Checks that ask for it will fail until it is uploaded again.")}
    </Confirm>
  );
  return (
    <Card title={t("Documents")} aside={removeAll}>
      <Loaded load={load}>
        {({ documents }) => (
          <>
            {!documents.length && <p class="quiet">{t("It is empty. Upload some documents.")}</p>}
            <ul class="lines">
              {documents.map(({ name, passages, triples }) => (
                <li key={name}>
                  <span class="grows text">{name}</span>
                  <span class="number quiet">
                    {triples ? t("Statements: {n}", { n: triples }) : t("Passages: {n}", { n: passages })}
                  </span>
                  {onRemoved && (
                    <Confirm
                      label={t("Remove")}
                      question={t("Remove {name}?", { name })}
                      onConfirm={() => remove({ documents: [name] })}
                    />
                  )}
                </li>
              ))}
            </ul>
            {documents.length === DOCUMENTS_PER_PAGE && (
              <a href={link("knowledge", { collection, after: documents.at(-1)?.name })}>{t("Show more")}</a>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}
