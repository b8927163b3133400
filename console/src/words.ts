// Words, numbers and times in the chosen language. A phrase without its Chinese fails the type check.
import { preferences } from "./preferences";
import { zh } from "./zh";

export type Phrase = keyof typeof zh;

export function t(phrase: Phrase, values: Record<string, string | number> = {}) {
  const text = preferences.language === "zh" ? zh[phrase] : phrase;
  return text.replace(/\{(\w+)\}/g, (_, name) =>
    typeof values[name] === "number" ? count(values[name]) : values[name],
  );
}

/** For a value of one of the contract's enums. One that this console does not know is shown as it is. */
export const named = (names: Record<string, Phrase>, value: string) => (names[value] ? t(names[value]) : value);

export const locale = () => (preferences.language === "zh" ? "zh-CN" : "en-GB");
export const count = (number: number) => number.toLocaleString(locale());
export const score = (number: number) => number.toFixed(2);
export const percent = (share: number) => `${(100 * share).toFixed(1)}%`;
export const milliseconds = (ms: number) => t("{n} ms", { n: Math.round(ms) });
export const short = (version: string) => version.slice(0, 8);

export const moment = (time: string | number) =>
  new Date(time).toLocaleString(locale(), { dateStyle: "medium", timeStyle: "medium" });
export const clock = (time: string) => new Date(time).toLocaleTimeString(locale());
