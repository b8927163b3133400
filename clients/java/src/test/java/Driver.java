import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.Message;
import com.google.protobuf.Struct;
import com.google.protobuf.Value;
import com.google.protobuf.util.JsonFormat;
import com.google.protobuf.util.Values;
import dlos.client.DlosClient;
import dlos.v1.FeedbackRequest;
import dlos.v1.Finding;
import dlos.v1.RunRequest;
import dlos.v1.ToolCallChunk;
import dlos.v1.ValidateRequest;
import dlos.v1.ValidateStreamResponse;
import io.grpc.StatusRuntimeException;
import io.grpc.TlsChannelCredentials;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Runs the shared cases. See tests/clients/README.md. */
public class Driver {
  private final Map<String, Value> order;

  Driver(Map<String, Value> order) {
    this.order = order;
  }

  public static void main(String[] args) throws IOException {
    var orders = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    var results = new PrintStream(System.out, true, UTF_8);
    for (String line; (line = orders.readLine()) != null; ) {
      var order = Struct.newBuilder();
      JsonFormat.parser().merge(line, order);
      var result = Struct.newBuilder().putAllFields(new Driver(order.getFieldsMap()).obey());
      results.println(JsonFormat.printer().omittingInsignificantWhitespace().print(result));
    }
  }

  Map<String, Value> obey() throws IOException {
    try (var connected = connect()) {
      var client = connected;
      if (order.containsKey("timeout_ms")) {
        client = client.withTimeout(Duration.ofMillis((long) order.get("timeout_ms").getNumberValue()));
      }
      return switch (text("call")) {
        case "run" -> run(client);
        case "stream" -> stream(client);
        case "reject" -> reject(client);
        default -> validate(client);
      };
    } catch (StatusRuntimeException failure) {
      var status = failure.getStatus();
      return Map.of("error", Values.of(status.getCode().name()), "message", Values.of("" + status.getDescription()));
    }
  }

  DlosClient connect() throws IOException {
    var builder = DlosClient.builder(text("address")).apiKey(text("api_key"));
    if (order.containsKey("retries")) {
      builder.retries((int) order.get("retries").getNumberValue());
    }
    if (order.containsKey("tls")) {
      var pems = order.get("tls").getStructValue();
      var tls = TlsChannelCredentials.newBuilder().trustManager(pem(pems, "ca"));
      builder.tls((pems.containsFields("cert") ? tls.keyManager(pem(pems, "cert"), pem(pems, "key")) : tls).build());
    }
    return builder.build();
  }

  Map<String, Value> validate(DlosClient client) throws IOException {
    var request = parsed(order.get("request"), ValidateRequest.newBuilder()).build();
    var answer = client.validate(request);
    var cited = new ArrayList<String>();
    for (var citation : answer.getFindingsList().stream().flatMap(each -> each.getEvidenceList().stream()).toList()) {
      for (var evidence : request.getEvidenceList()) {
        if (evidence.getId().equals(citation.getId())) {
          cited.add(evidence.getText().substring(citation.getStart(), citation.getEnd()));
        }
      }
    }
    return Map.of(
        "decision", Values.of(answer.getDecision().name()),
        "quotes", quotes(request.getOutput(), answer.getFindingsList()),
        "cited", list(cited.stream()));
  }

  Map<String, Value> run(DlosClient client) throws IOException {
    var run = client.run(parsed(order.get("request"), RunRequest.newBuilder()).build());
    return Map.of(
        "decision", Values.of(run.getDecision().name()),
        "quotes", quotes(run.getAttempts(0).getOutput(), run.getAttempts(0).getValidation().getFindingsList()),
        "text", Values.of(run.getFinalOutput()));
  }

  Map<String, Value> stream(DlosClient client) throws IOException {
    var releases = new ArrayList<ValidateStreamResponse>();
    var sent = new StringBuilder();
    var request = parsed(order.get("request"), ValidateRequest.newBuilder()).build();
    try (var stream = client.validateStream(request, releases::add)) {
      for (var chunk : order.get("chunks").getListValue().getValuesList()) {
        if (chunk.hasStructValue()) {
          stream.send(parsed(chunk, ToolCallChunk.newBuilder()).build());
        }
        chunk.getStringValue().chars().forEach(unit -> stream.send(String.valueOf((char) unit)));
        sent.append(chunk.getStringValue());
      }
      if (order.containsKey("source_fails")) {
        return Map.of("error", Values.of("SOURCE"));
      }
      stream.finish();
    }
    var findings = releases.stream().flatMap(release -> release.getFindingsList().stream()).toList();
    var calls = releases.stream().flatMap(release -> release.getToolCallsList().stream());
    return Map.of(
        "decision", Values.of(releases.get(releases.size() - 1).getDecision().name()),
        "quotes", quotes(sent.toString(), findings),
        "text", Values.of(releases.stream().map(ValidateStreamResponse::getText).collect(Collectors.joining())),
        "tool_calls", list(calls.map(call -> call.getArguments())));
  }

  Map<String, Value> reject(DlosClient client) throws IOException {
    var request = parsed(order.get("request"), ValidateRequest.newBuilder()).build();
    int start = request.getOutput().indexOf(text("words"));
    var feedback = FeedbackRequest.newBuilder().setRequestId(client.validate(request).getRequestId());
    feedback.setAccepted(false).setSpan(DlosClient.spanIn(request.getOutput(), start, start + text("words").length()));
    return Map.of("rejected", list(client.feedback(feedback.build()).getRejectedList().stream()));
  }

  String text(String key) {
    return order.getOrDefault(key, Values.of("")).getStringValue();
  }

  static InputStream pem(Struct pems, String name) {
    return pems.getFieldsOrThrow(name).getStringValueBytes().newInput();
  }

  static <B extends Message.Builder> B parsed(Value json, B builder) throws IOException {
    JsonFormat.parser().merge(JsonFormat.printer().print(json), builder);
    return builder;
  }

  static Value quotes(String text, List<Finding> findings) {
    return list(findings.stream().map(finding -> text.substring(finding.getStart(), finding.getEnd())));
  }

  static Value list(Stream<String> texts) {
    return Values.of(texts.map(Values::of).toList());
  }
}
