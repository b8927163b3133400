import { type StatusObject, status } from "@grpc/grpc-js";

/** The server gave no decision. Treat the output as unchecked. */
export class CallError extends Error {
  override readonly name = "CallError";
  /** The gRPC code's name, such as "INVALID_ARGUMENT". */
  readonly code: keyof typeof status;

  constructor(failure: StatusObject) {
    super(failure.details);
    this.code = status[failure.code] as keyof typeof status;
  }
}
