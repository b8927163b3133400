import dlos.client.DlosClient;
import dlos.v1.Evidence;
import dlos.v1.RunRequest;
import java.time.Duration;

public class Main {
  public static void main(String[] args) {
    var draft = "The crossing takes two hours.";
    var evidence = Evidence.newBuilder().setId("timetable").setText("The crossing takes 40 minutes.");
    try (var client = DlosClient.builder(args[0]).timeout(Duration.ofSeconds(10)).build()) {
      var run = client.run(RunRequest.newBuilder().setOutput(draft).addEvidence(evidence).build());
      System.out.println(run.getFinalOutput());
      for (var finding : run.getAttempts(0).getValidation().getFindingsList()) {
        System.out.println("wrong: " + draft.substring(finding.getStart(), finding.getEnd()));
      }
    }
  }
}
