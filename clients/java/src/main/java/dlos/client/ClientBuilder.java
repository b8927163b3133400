package dlos.client;

import io.grpc.ChannelCredentials;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.Metadata;
import io.grpc.stub.MetadataUtils;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** How a client reaches its server. */
public final class ClientBuilder {
  private static final int MAX_RETRIES = 4;
  private static final long MAX_REQUEST_BYTES = 32L << 20;
  private static final List<Map<String, String>> REPEATABLE =
      List.of(
          Map.of("service", "dlos.v1.ValidateService", "method", "Validate"),
          Map.of("service", "dlos.v1.ValidateService", "method", "Run"),
          Map.of("service", "dlos.v1.EvolveService", "method", "Feedback"));

  private final String address;
  private ChannelCredentials credentials = InsecureChannelCredentials.create();
  private String apiKey = "";
  private Duration timeout;
  private int retries = MAX_RETRIES;

  ClientBuilder(String address) {
    this.address = address;
  }

  /** Sent with every call. Beyond loopback, use it with {@link #tls}. */
  public ClientBuilder apiKey(String key) {
    // A key that was read from a file ends in a line break.
    apiKey = Objects.requireNonNull(key, "the API key is null").strip();
    if (!apiKey.matches("[!-~]*")) {
      throw new IllegalArgumentException("the API key may hold only printable ASCII, with no spaces");
    }
    return this;
  }

  /** Such as {@link io.grpc.TlsChannelCredentials#create()}, for the system's roots. */
  public ClientBuilder tls(ChannelCredentials credentials) {
    this.credentials = credentials;
    return this;
  }

  /** For each call but a stream, with all its retries. Without it, the server's default applies. */
  public ClientBuilder timeout(Duration timeout) {
    this.timeout = timeout;
    return this;
  }

  /** How often a call is repeated after a passing fault, from 0 to the default of 4. */
  public ClientBuilder retries(int retries) {
    if (retries < 0 || retries > MAX_RETRIES) {
      throw new IllegalArgumentException("retries must be from 0 to " + MAX_RETRIES);
    }
    this.retries = retries;
    return this;
  }

  /** The client connects at its first call. */
  public DlosClient build() {
    var channel = Grpc.newChannelBuilder(address, credentials).maxInboundMessageSize(Integer.MAX_VALUE);
    if (retries > 0) {
      // A stopping server cancels the calls that it has not yet taken up.
      var codes = List.of("UNAVAILABLE", "RESOURCE_EXHAUSTED", "ABORTED", "CANCELLED");
      var policy =
          Map.of(
              "maxAttempts", retries + 1.0,
              "initialBackoff", "0.2s",
              "maxBackoff", "2s",
              "backoffMultiplier", 2.0,
              "retryableStatusCodes", codes);
      channel.defaultServiceConfig(Map.of("methodConfig", List.of(Map.of("name", REPEATABLE, "retryPolicy", policy))));
      // By default, a request above 1 MiB is never repeated.
      channel.perRpcBufferLimit(MAX_REQUEST_BYTES).retryBufferSize(4 * MAX_REQUEST_BYTES);
    }
    if (!apiKey.isEmpty()) {
      var headers = new Metadata();
      headers.put(Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + apiKey);
      channel.intercept(MetadataUtils.newAttachHeadersInterceptor(headers));
    }
    return new DlosClient(channel.build(), timeout, null);
  }
}
