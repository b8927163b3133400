package dlos.client;

import dlos.v1.EvolveServiceGrpc;
import dlos.v1.FeedbackRequest;
import dlos.v1.FeedbackResponse;
import dlos.v1.RunRequest;
import dlos.v1.RunResponse;
import dlos.v1.Span;
import dlos.v1.ValidateRequest;
import dlos.v1.ValidateResponse;
import dlos.v1.ValidateServiceGrpc;
import dlos.v1.ValidateStreamResponse;
import io.grpc.Channel;
import io.grpc.ManagedChannel;
import io.grpc.stub.AbstractStub;
import java.time.Duration;
import java.util.UUID;
import java.util.function.Consumer;

/**
 * Calls a DLOS server. Share one between threads, for the life of your program.
 *
 * <p>The spans in its answers are string indices, for {@link String#substring(int, int)}. A {@link
 * io.grpc.StatusRuntimeException} means that there is no decision.
 */
public final class DlosClient implements AutoCloseable {
  private final ManagedChannel channel;
  private final Duration timeout;
  private final Duration streamTimeout;

  DlosClient(ManagedChannel channel, Duration timeout, Duration streamTimeout) {
    this.channel = channel;
    this.timeout = timeout;
    this.streamTimeout = streamTimeout;
  }

  /** For an address such as {@code 127.0.0.1:50051}. */
  public static ClientBuilder builder(String address) {
    return new ClientBuilder(address);
  }

  /** The span of {@code output.substring(start, end)}, for feedback. */
  public static Span spanIn(String output, int start, int end) {
    int before = output.codePointCount(0, start);
    return Span.newBuilder().setStart(before).setEnd(before + output.codePointCount(start, end)).build();
  }

  /** The same connection, with another timeout for each call, streams included. */
  public DlosClient withTimeout(Duration timeout) {
    return new DlosClient(channel, timeout, timeout);
  }

  /** Judges one output. */
  public ValidateResponse validate(ValidateRequest request) {
    var key = retryKey(request.getSessionId(), request.getIdempotencyKey());
    var stub = timed(ValidateServiceGrpc.newBlockingStub(channel), timeout);
    var response = stub.validate(request.toBuilder().setIdempotencyKey(key).build()).toBuilder();
    new Sources(request.getOutput(), request.getPrompt(), request.getEvidenceList()).convert(response);
    return response.build();
  }

  /** Deliver its final output. Each attempt's spans lie in its own output. */
  public RunResponse run(RunRequest request) {
    var key = retryKey(request.getSessionId(), request.getIdempotencyKey());
    var stub = timed(ValidateServiceGrpc.newBlockingStub(channel), timeout);
    var response = stub.run(request.toBuilder().setIdempotencyKey(key).build()).toBuilder();
    for (var attempt : response.getAttemptsBuilderList()) {
      new Sources(attempt.getOutput(), request.getPrompt(), request.getEvidenceList())
          .convert(attempt.getValidationBuilder());
    }
    return response.build();
  }

  /** Judges an output as it is written. {@code onRelease} gets, on another thread, the text to deliver. */
  public ValidationStream validateStream(ValidateRequest request, Consumer<ValidateStreamResponse> onRelease) {
    return new ValidationStream(timed(ValidateServiceGrpc.newStub(channel), streamTimeout), request, onRelease);
  }

  /** Says whether an output was acceptable. Make its span with {@link #spanIn}. */
  public FeedbackResponse feedback(FeedbackRequest request) {
    return timed(EvolveServiceGrpc.newBlockingStub(channel), timeout).feedback(request);
  }

  /** For the other stubs of {@code dlos.v1}, whose offsets count code points. */
  public Channel channel() {
    return channel;
  }

  /** Calls in flight go on to their end. */
  @Override
  public void close() {
    channel.shutdown();
  }

  /** With a key, a retry cannot advance its conversation twice. */
  private static String retryKey(String sessionId, String given) {
    return sessionId.isEmpty() || !given.isEmpty() ? given : UUID.randomUUID().toString();
  }

  private static <S extends AbstractStub<S>> S timed(S stub, Duration timeout) {
    return timeout == null ? stub : stub.withDeadlineAfter(timeout);
  }
}
