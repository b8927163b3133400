package dlos.client;

import dlos.v1.Citation;
import dlos.v1.Evidence;
import dlos.v1.Finding;
import dlos.v1.ValidateResponse;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The texts that spans can lie in, by their id in a citation. It turns code points into string indices. */
final class Sources {
  private static final String OUTPUT = "output";

  private final Map<String, String> texts = new HashMap<>();
  private final Map<String, Indices> indexed = new HashMap<>();

  Sources(String output, String prompt, List<Evidence> evidence) {
    texts.put("prompt", prompt);
    for (int index = 0; index < evidence.size(); index++) {
      var id = evidence.get(index).getId();
      texts.put(id.isEmpty() ? Integer.toString(index + 1) : id, evidence.get(index).getText());
    }
    texts.put(OUTPUT, output);
  }

  synchronized void extendOutput(String text) {
    indicesOf(OUTPUT).extend(text);
  }

  synchronized void convert(ValidateResponse.Builder response) {
    convertFindings(response.getFindingsBuilderList());
    for (var claim : response.getClaimsBuilderList()) {
      claim.setStart(index(OUTPUT, claim.getStart())).setEnd(index(OUTPUT, claim.getEnd()));
      convertCitations(claim.getEvidenceBuilderList());
    }
  }

  synchronized void convertFindings(List<Finding.Builder> findings) {
    for (var finding : findings) {
      finding.setStart(index(OUTPUT, finding.getStart())).setEnd(index(OUTPUT, finding.getEnd()));
      convertCitations(finding.getEvidenceBuilderList());
    }
  }

  private void convertCitations(List<Citation.Builder> citations) {
    for (var cited : citations) {
      cited.setStart(index(cited.getId(), cited.getStart())).setEnd(index(cited.getId(), cited.getEnd()));
    }
  }

  private int index(String id, int codePoints) {
    return texts.containsKey(id) ? indicesOf(id).at(codePoints) : codePoints;
  }

  private Indices indicesOf(String id) {
    return indexed.computeIfAbsent(id, key -> new Indices().extend(texts.get(key)));
  }

  private static final class Indices {
    /** The places, in code points, of the characters that take two chars. */
    private final List<Integer> wide = new ArrayList<>();

    private int count;

    Indices extend(String text) {
      for (var points = text.codePoints().iterator(); points.hasNext(); count++) {
        if (Character.isSupplementaryCodePoint(points.nextInt())) {
          wide.add(count);
        }
      }
      return this;
    }

    int at(int codePoints) {
      int found = Collections.binarySearch(wide, codePoints);
      return Math.min(codePoints, count) + (found >= 0 ? found : -found - 1);
    }
  }
}
