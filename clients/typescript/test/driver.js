// Runs the shared cases. See tests/clients/README.md.
import { createInterface } from "node:readline";
import { fromJson } from "@bufbuild/protobuf";
import { CallError, Client, Decision, spanIn } from "dlos-client";
import { RunRequestSchema } from "dlos-client/gen/run_pb";
import { ValidateRequestSchema } from "dlos-client/gen/validate_pb";

class SourceError extends Error {}

const cut = (text, spans) => spans.map(({ start, end }) => text.slice(start, end));
const nameOf = (decision) => `DECISION_${Decision[decision]}`;

const calls = {
  async validate(client, order, options) {
    const request = fromJson(ValidateRequestSchema, order.request);
    const { decision, findings } = await client.validate(request, options);
    const cited = findings
      .flatMap((finding) => finding.evidence)
      .flatMap((citation) =>
        request.evidence.flatMap(({ id, text }) => (id === citation.id ? cut(text, [citation]) : [])),
      );
    return { decision: nameOf(decision), quotes: cut(request.output, findings), cited };
  },

  async run(client, order, options) {
    const { decision, attempts, finalOutput } = await client.run(fromJson(RunRequestSchema, order.request), options);
    return {
      decision: nameOf(decision),
      quotes: cut(attempts[0].output, attempts[0].validation.findings),
      text: finalOutput,
    };
  },

  async stream(client, order, options) {
    async function* source() {
      for (const chunk of order.chunks) yield* typeof chunk === "string" ? chunk.split("") : [chunk];
      if (order.source_fails) throw new SourceError();
    }
    const releases = [];
    for await (const release of client.validateStream(
      fromJson(ValidateRequestSchema, order.request),
      source(),
      options,
    )) {
      releases.push(release);
    }
    const sent = order.chunks.filter((chunk) => typeof chunk === "string").join("");
    return {
      decision: nameOf(releases.at(-1).decision),
      quotes: releases.flatMap((release) => cut(sent, release.findings)),
      text: releases.map((release) => release.text).join(""),
      tool_calls: releases.flatMap((release) => release.toolCalls.map((call) => call.arguments)),
    };
  },

  async reject(client, { request, words }, options) {
    const { requestId } = await client.validate(fromJson(ValidateRequestSchema, request), options);
    const start = request.output.indexOf(words);
    const span = spanIn(request.output, start, start + words.length);
    return { rejected: (await client.feedback({ requestId, accepted: false, span }, options)).rejected };
  },
};

async function obey(order) {
  const client = new Client(order.address, { apiKey: order.api_key, retries: order.retries, tls: order.tls });
  try {
    return await calls[order.call](client, order, { timeoutMs: order.timeout_ms });
  } catch (error) {
    if (error instanceof CallError) return { error: error.code, message: error.message };
    if (error instanceof SourceError) return { error: "SOURCE" };
    throw error;
  } finally {
    client.close();
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await obey(JSON.parse(line))));
}
