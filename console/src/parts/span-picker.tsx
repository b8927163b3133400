// An output in which a reviewer marks the words at fault: by selecting them, or a sentence at a time.
import { useEffect, useRef } from "preact/hooks";
import type { Span } from "../contract";

const lengthOf = (text: string) => Array.from(text).length;

/** In code points, without the space after each. */
export function sentencesOf(text: string): Span[] {
  let end = 0;
  return [...new Intl.Segmenter(undefined, { granularity: "sentence" }).segment(text)]
    .map(({ segment }) => {
      const start = end;
      end += lengthOf(segment);
      return { start, end: start + lengthOf(segment.trimEnd()) };
    })
    .filter((span) => span.start < span.end);
}

export const wordsAt = (text: string, { start, end }: Span) => Array.from(text).slice(start, end).join("");

export function SpanPicker({ text, span, onPick }: { text: string; span?: Span; onPick: (span: Span) => void }) {
  const box = useRef<HTMLParagraphElement>(null);
  useEffect(() => {
    const take = () => {
      const [selection, element] = [getSelection(), box.current];
      if (!element || !selection?.containsNode(element, true) || selection.isCollapsed) return;
      const chosen = selection.getRangeAt(0);
      const offset = (node: Node, place: number, outside: number) => {
        if (!element.contains(node)) return outside;
        const before = new Range();
        before.setStart(element, 0);
        before.setEnd(node, place);
        return lengthOf(before.toString());
      };
      const start = offset(chosen.startContainer, chosen.startOffset, 0);
      const end = offset(chosen.endContainer, chosen.endOffset, lengthOf(text));
      if (start >= end) return;
      selection.removeAllRanges();
      onPick({ start, end });
    };
    // A finger's selection ends with no event of its own, so it is taken at the next touch.
    const endings = ["mouseup", "touchstart"];
    for (const ending of endings) addEventListener(ending, take);
    return () => {
      for (const ending of endings) removeEventListener(ending, take);
    };
  }, [text, onPick]);
  const { start, end } = span ?? { start: 0, end: 0 };
  return (
    <p class="text output large" ref={box}>
      {wordsAt(text, { start: 0, end: start })}
      {span && <mark class="bad">{wordsAt(text, span)}</mark>}
      {wordsAt(text, { start: end, end: text.length })}
    </p>
  );
}
