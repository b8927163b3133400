import type { Citation, Evidence, ValidateResponse } from "./gen/dlos/v1/validate_pb.js";

interface Spanned {
  start: number;
  end: number;
  evidence?: Citation[];
}

/** The span of `output.slice(start, end)`, for feedback. */
export function spanIn(output: string, start: number, end: number): { start: number; end: number } {
  if (!(0 <= start && start <= end && end <= output.length)) {
    throw new RangeError(`${start} to ${end} is not inside the output's ${output.length} units`);
  }
  return { start: [...output.slice(0, start)].length, end: [...output.slice(0, end)].length };
}

/** The texts that spans can lie in, by their id in a citation. It turns code points into string indices. */
export class Sources {
  readonly #texts: Map<string, string>;
  /** The index of each code point, and then the text's length. Made when first needed. */
  readonly #indices = new Map<string, number[]>();

  constructor(output: string, request: { prompt: string; evidence: Evidence[] }) {
    const evidence = request.evidence.map(({ id, text }, index) => [id || `${index + 1}`, text] as const);
    this.#texts = new Map([["prompt", request.prompt], ...evidence, ["output", output]]);
  }

  extendOutput(text: string): void {
    extend(this.#indicesOf("output"), text);
  }

  convert(response?: ValidateResponse): void {
    this.convertSpans(response?.findings ?? []);
    this.convertSpans(response?.claims ?? []);
  }

  convertSpans(spans: Spanned[], id = "output"): void {
    if (!this.#texts.has(id)) return;
    for (const span of spans) {
      const indices = this.#indicesOf(id);
      span.start = indices[Math.min(span.start, indices.length - 1)];
      span.end = indices[Math.min(span.end, indices.length - 1)];
      for (const citation of span.evidence ?? []) this.convertSpans([citation], citation.id);
    }
  }

  #indicesOf(id: string): number[] {
    const indices = this.#indices.get(id) ?? extend([0], this.#texts.get(id) ?? "");
    this.#indices.set(id, indices);
    return indices;
  }
}

function extend(indices: number[], text: string): number[] {
  for (const character of text) indices.push(indices[indices.length - 1] + character.length);
  return indices;
}
