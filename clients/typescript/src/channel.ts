import * as grpc from "@grpc/grpc-js";

const MAX_RETRIES = 4;
const MAX_REQUEST_BYTES = 32 * 2 ** 20;
const REPEATABLE = [
  { service: "dlos.v1.ValidateService", method: "Validate" },
  { service: "dlos.v1.ValidateService", method: "Run" },
  { service: "dlos.v1.EvolveService", method: "Feedback" },
];

/** Each is the content of a PEM file. Without `ca`, the public roots count. */
export interface Tls {
  ca?: string | Uint8Array;
  cert?: string | Uint8Array;
  key?: string | Uint8Array;
}

export interface ClientOptions {
  /** Sent with every call. Beyond loopback, use it with `tls`. */
  apiKey?: string;
  tls?: Tls | boolean;
  /** For each call but a stream, with all its retries. Without it, the server's default applies. */
  timeoutMs?: number;
  /** How often a call is repeated after a passing fault, from 0 to the default of 4. */
  retries?: number;
}

export function openChannel(address: string, { tls, retries = MAX_RETRIES }: ClientOptions): grpc.Client {
  if (!Number.isInteger(retries) || retries < 0 || retries > MAX_RETRIES) {
    throw new RangeError(`retries must be from 0 to ${MAX_RETRIES}`);
  }
  const retryPolicy = {
    maxAttempts: retries + 1,
    initialBackoff: "0.2s",
    maxBackoff: "2s",
    backoffMultiplier: 2,
    // A stopping server cancels the calls that it has not yet taken up.
    retryableStatusCodes: ["UNAVAILABLE", "RESOURCE_EXHAUSTED", "ABORTED", "CANCELLED"],
  };
  return new grpc.Client(address, credentialsOf(tls), {
    "grpc.max_receive_message_length": -1,
    // By default, a request above 1 MiB is never repeated.
    "grpc.per_rpc_retry_buffer_size": MAX_REQUEST_BYTES,
    "grpc.retry_buffer_size": 4 * MAX_REQUEST_BYTES,
    // By default, a client may take two minutes to notice that its server is back.
    "grpc.max_reconnect_backoff_ms": 2000,
    "grpc.service_config": JSON.stringify({ methodConfig: retries ? [{ name: REPEATABLE, retryPolicy }] : [] }),
  });
}

export function keyMetadata(apiKey = ""): grpc.Metadata {
  // A key that was read from a file ends in a line break.
  const key = apiKey.trim();
  if (/[^!-~]/.test(key)) throw new TypeError("apiKey may hold only printable ASCII, with no spaces");
  const metadata = new grpc.Metadata();
  if (key) metadata.set("authorization", `Bearer ${key}`);
  return metadata;
}

function credentialsOf(tls: ClientOptions["tls"]): grpc.ChannelCredentials {
  if (!tls) return grpc.credentials.createInsecure();
  const { ca, key, cert }: Tls = tls === true ? {} : tls;
  const buffer = (pem?: string | Uint8Array) => (pem === undefined ? null : Buffer.from(pem));
  return grpc.credentials.createSsl(buffer(ca), buffer(key), buffer(cert));
}
