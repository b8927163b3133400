import { randomUUID } from "node:crypto";
import {
  type DescMessage,
  type DescMethod,
  fromBinary,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from "@bufbuild/protobuf";
import type * as grpc from "@grpc/grpc-js";
import { type ClientOptions, keyMetadata, openChannel } from "./channel.js";
import { CallError } from "./error.js";
import { EvolveService, type FeedbackRequestSchema, type FeedbackResponse } from "./gen/dlos/v1/evolve_pb.js";
import { RunRequestSchema, type RunResponse } from "./gen/dlos/v1/run_pb.js";
import { ToolCallChunkSchema, type ValidateStreamResponse } from "./gen/dlos/v1/stream_pb.js";
import { type ValidateRequest, ValidateRequestSchema, type ValidateResponse } from "./gen/dlos/v1/validate_pb.js";
import { ValidateService } from "./gen/dlos/v1/validate_service_pb.js";
import { messageOf } from "./input.js";
import { Sources } from "./spans.js";

export type ValidateInput = MessageInitShape<typeof ValidateRequestSchema>;
export type RunInput = MessageInitShape<typeof RunRequestSchema>;
/** More of an output. A text may end inside a character, and an absent one is passed over. */
export type Chunk = string | MessageInitShape<typeof ToolCallChunkSchema> | null | undefined;

export interface CallOptions {
  timeoutMs?: number;
  signal?: AbortSignal;
}

type Method<I extends DescMessage, O extends DescMessage> = DescMethod & { input: I; output: O };
type Chunks = AsyncIterable<Chunk> | Iterable<Chunk>;

/** The spans in its answers are string indices: `output.slice(finding.start, finding.end)` is the finding's quote. */
export class Client {
  readonly #channel: grpc.Client;
  readonly #metadata: grpc.Metadata;
  readonly #timeoutMs?: number;

  constructor(address = "127.0.0.1:50051", options: ClientOptions = {}) {
    this.#metadata = keyMetadata(options.apiKey);
    this.#channel = openChannel(address, options);
    this.#timeoutMs = options.timeoutMs;
  }

  /** Judges one output. */
  async validate(input: ValidateInput, options: CallOptions = {}): Promise<ValidateResponse> {
    const request = repeatable(messageOf(ValidateRequestSchema, input));
    const response = await this.#unary(ValidateService.method.validate, request, options);
    new Sources(request.output, request).convert(response);
    return response;
  }

  /** Deliver its `finalOutput`. Each attempt's spans lie in its own `output`. */
  async run(input: RunInput, options: CallOptions = {}): Promise<RunResponse> {
    const request = repeatable(messageOf(RunRequestSchema, input));
    const response = await this.#unary(ValidateService.method.run, request, options);
    for (const attempt of response.attempts) new Sources(attempt.output, request).convert(attempt.validation);
    return response;
  }

  /** Says whether an output was acceptable. Make its `span` with `spanIn`. */
  feedback(
    input: MessageInitShape<typeof FeedbackRequestSchema>,
    options: CallOptions = {},
  ): Promise<FeedbackResponse> {
    return this.#unary(EvolveService.method.feedback, input, options);
  }

  /** Deliver each response's `text`. Spans lie in all the text that was sent. An error of `chunks` is thrown here. */
  async *validateStream(
    input: ValidateInput,
    chunks: Chunks,
    { timeoutMs, signal }: CallOptions = {},
  ): AsyncGenerator<ValidateStreamResponse> {
    signal?.throwIfAborted();
    const request = messageOf(ValidateRequestSchema, input);
    const sources = new Sources(request.output, request);
    const wire = wireOf(ValidateService.method.validateStream);
    const call = this.#channel.makeBidiStreamRequest(...wire, this.#metadata.clone(), deadlineOf(timeoutMs));
    const cancel = () => call.cancel();
    const failures: unknown[] = [];
    let open = true;
    // Cancelling makes the call report an error, perhaps after the loop below has stopped listening.
    call.on("error", () => {});
    call.on("status", () => {
      open = false;
    });
    signal?.addEventListener("abort", cancel);
    (async () => {
      for await (const message of messagesOf(request, chunks, sources)) {
        if (!open) return;
        call.write(encoded(ValidateService.method.validateStream.input, message));
      }
      call.end();
    })().catch((error) => {
      // Ending it instead would make half an output count as a whole one.
      failures.push(error);
      cancel();
    });
    try {
      for await (const response of call as AsyncIterable<ValidateStreamResponse>) {
        sources.convertSpans(response.findings);
        sources.convert(response.result);
        yield response;
      }
    } catch (error) {
      signal?.throwIfAborted();
      throw failures.length ? failures[0] : new CallError(error as grpc.ServiceError);
    } finally {
      open = false;
      signal?.removeEventListener("abort", cancel);
      cancel();
    }
  }

  close(): void {
    this.#channel.close();
  }

  #unary<I extends DescMessage, O extends DescMessage>(
    method: Method<I, O>,
    request: MessageInitShape<I>,
    { timeoutMs = this.#timeoutMs, signal }: CallOptions,
  ): Promise<MessageShape<O>> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const cancel = () => call.cancel();
      const call = this.#channel.makeUnaryRequest(
        ...wireOf(method),
        encoded(method.input, request),
        this.#metadata.clone(),
        deadlineOf(timeoutMs),
        (error, response) => {
          signal?.removeEventListener("abort", cancel);
          if (error) reject(signal?.aborted ? signal.reason : new CallError(error));
          else resolve(response as MessageShape<O>);
        },
      );
      signal?.addEventListener("abort", cancel);
    });
  }
}

/** With a key, a retry cannot advance its conversation twice. */
function repeatable<R extends { sessionId: string; idempotencyKey: string }>(request: R): R {
  return request.sessionId && !request.idempotencyKey ? { ...request, idempotencyKey: randomUUID() } : request;
}

function wireOf<I extends DescMessage, O extends DescMessage>(method: Method<I, O>) {
  return [
    `/${method.parent.typeName}/${method.name}`,
    (bytes: Buffer) => bytes,
    (bytes: Buffer) => fromBinary<O>(method.output, bytes),
  ] as const;
}

/** Before gRPC gets it, which would report the caller's mistake as INTERNAL and leave the call open. */
function encoded(schema: DescMessage, input: unknown): Buffer {
  return Buffer.from(toBinary(schema, messageOf(schema, input)));
}

function deadlineOf(timeoutMs?: number): grpc.CallOptions {
  return timeoutMs === undefined ? {} : { deadline: Date.now() + timeoutMs };
}

async function* messagesOf(request: ValidateRequest, chunks: Chunks, sources: Sources): AsyncGenerator<object> {
  yield { request };
  let held = "";
  for await (const chunk of chunks) {
    if (typeof chunk === "string") {
      const joined = held + chunk;
      held = /[\ud800-\udbff]/.test(joined.slice(-1)) ? joined.slice(-1) : "";
      const text = joined.slice(0, joined.length - held.length);
      sources.extendOutput(text);
      yield { text };
    } else if (chunk instanceof Uint8Array) {
      throw new TypeError("a chunk is bytes; decode them first, such as with TextDecoderStream");
    } else if (chunk !== undefined && chunk !== null) {
      yield { toolCalls: [messageOf(ToolCallChunkSchema, chunk, "a chunk that is no string")] };
    }
  }
  if (held) throw new TypeError("the output ends inside a character");
}
