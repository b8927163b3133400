package dlos.client;

import dlos.v1.ToolCallChunk;
import dlos.v1.ValidateRequest;
import dlos.v1.ValidateResponse;
import dlos.v1.ValidateServiceGrpc.ValidateServiceStub;
import dlos.v1.ValidateStreamRequest;
import dlos.v1.ValidateStreamResponse;
import io.grpc.Status;
import io.grpc.stub.ClientCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;

/**
 * One output, sent in chunks by one thread at a time. Spans lie in all the text that was sent. Closing it before
 * {@link #finish} cancels it, so that half an output never counts as a whole one.
 */
public final class ValidationStream implements AutoCloseable {
  private final Sources sources;
  private final CompletableFuture<ValidateResponse> result = new CompletableFuture<>();
  private final ClientCallStreamObserver<ValidateStreamRequest> call;
  private String held = "";

  ValidationStream(ValidateServiceStub stub, ValidateRequest request, Consumer<ValidateStreamResponse> onRelease) {
    sources = new Sources(request.getOutput(), request.getPrompt(), request.getEvidenceList());
    call = (ClientCallStreamObserver<ValidateStreamRequest>) stub.validateStream(new Receiver(onRelease));
    write(ValidateStreamRequest.newBuilder().setRequest(request));
  }

  /** The text may end inside a character. Returns false once a BLOCK or an error has ended the stream. */
  public boolean send(String text) {
    var joined = held + text;
    boolean unfinished = !joined.isEmpty() && Character.isHighSurrogate(joined.charAt(joined.length() - 1));
    var whole = joined.substring(0, joined.length() - (unfinished ? 1 : 0));
    held = joined.substring(whole.length());
    sources.extendOutput(whole);
    return write(ValidateStreamRequest.newBuilder().setText(whole));
  }

  /** Sends more of a tool call. */
  public boolean send(ToolCallChunk chunk) {
    return write(ValidateStreamRequest.newBuilder().addToolCalls(chunk));
  }

  /** Ends the output, waits for the last release, and returns the decision on the whole. */
  public ValidateResponse finish() {
    if (!result.isDone()) {
      if (!held.isEmpty()) {
        close();
        throw new IllegalStateException("the output ends inside a character");
      }
      call.onCompleted();
    }
    try {
      return result.get();
    } catch (ExecutionException failure) {
      throw Status.fromThrowable(failure.getCause()).asRuntimeException();
    } catch (InterruptedException interruption) {
      close();
      Thread.currentThread().interrupt();
      throw Status.CANCELLED.withCause(interruption).asRuntimeException();
    }
  }

  @Override
  public void close() {
    if (result.completeExceptionally(Status.CANCELLED.withDescription("the stream was closed").asException())) {
      call.cancel("the output was not finished", null);
    }
  }

  private boolean write(ValidateStreamRequest.Builder message) {
    if (!result.isDone()) {
      call.onNext(message.build());
    }
    return !result.isDone();
  }

  private final class Receiver implements StreamObserver<ValidateStreamResponse> {
    private final Consumer<ValidateStreamResponse> onRelease;
    private ValidateResponse last;

    Receiver(Consumer<ValidateStreamResponse> onRelease) {
      this.onRelease = onRelease;
    }

    @Override
    public void onNext(ValidateStreamResponse response) {
      var release = response.toBuilder();
      sources.convertFindings(release.getFindingsBuilderList());
      if (release.hasResult()) {
        sources.convert(release.getResultBuilder());
        last = release.getResult();
      }
      onRelease.accept(release.build());
    }

    @Override
    public void onError(Throwable failure) {
      result.completeExceptionally(failure);
    }

    @Override
    public void onCompleted() {
      result.complete(last);
    }
  }
}
