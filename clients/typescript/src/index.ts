export type { ClientOptions, Tls } from "./channel.js";
export { type CallOptions, type Chunk, Client, type RunInput, type ValidateInput } from "./client.js";
export { CallError } from "./error.js";
export type { FeedbackResponse } from "./gen/dlos/v1/evolve_pb.js";
export { type Attempt, Author, type RunResponse } from "./gen/dlos/v1/run_pb.js";
export type { ValidateStreamResponse } from "./gen/dlos/v1/stream_pb.js";
export {
  Axis,
  CheckStatus,
  type Citation,
  Decision,
  type Finding,
  type JudgedClaim,
  Label,
  type ValidateResponse,
} from "./gen/dlos/v1/validate_pb.js";
export { spanIn } from "./spans.js";
