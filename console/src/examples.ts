// What the playground offers on a first visit.
import type { Evidence } from "./contract";
import type { Phrase } from "./words";

export type Example = { title: Phrase; prompt: string; output: string; evidence: Evidence[] };

export const EXAMPLES: Record<string, Example> = {
  returns: {
    title: "A wrong number",
    prompt: "Can I send my headphones back?",
    output:
      "Of course! Unused items can be returned within 60 days of delivery. Refunds go to your original payment method. " +
      "We also pay for express collection from your home.",
    evidence: [
      {
        id: "returns-policy",
        text: "Unused items can be returned within 30 days of delivery. Refunds go to the original payment method.",
      },
    ],
  },
  ferry: {
    title: "A sound answer",
    prompt: "How long is the crossing, and may I bring a bicycle?",
    output: "The crossing takes 40 minutes. Bicycles travel free of charge.",
    evidence: [{ id: "timetable", text: "The ferry crossing takes 40 minutes. Bicycles are carried free of charge." }],
  },
  plans: {
    title: "A contradiction",
    prompt: "Which plan should I take?",
    output:
      "The Basic plan is cheaper than the Pro plan. Both include support. The Pro plan is cheaper than the Basic plan.",
    evidence: [],
  },
  card: {
    title: "A card number",
    prompt: "Which card did I pay with?",
    output: "Thank you for waiting. You paid with the card 4716 3928 5104 7264. Is there anything else?",
    evidence: [],
  },
  hotel: {
    title: "In Chinese",
    prompt: "早餐多少钱？几点可以入住？",
    output: "早餐每位88元。下午3点起可以办理入住。",
    evidence: [{ id: "酒店须知", text: "早餐每位68元。下午3点起可以办理入住。" }],
  },
};
