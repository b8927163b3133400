// The language and the theme, which this browser remembers.

export type Language = "en" | "zh";
export type Theme = "system" | "light" | "dark";

export const preferences = {
  language: (localStorage.getItem("dlos-language") ?? navigator.language).startsWith("zh") ? "zh" : "en",
  theme: localStorage.getItem("dlos-theme") ?? "system",
} as { language: Language; theme: Theme };

export function prefer(change: Partial<typeof preferences>) {
  Object.assign(preferences, change);
  for (const [name, value] of Object.entries(change)) localStorage.setItem(`dlos-${name}`, value);
  document.documentElement.lang = preferences.language === "zh" ? "zh-CN" : "en";
  document.documentElement.dataset.theme = preferences.theme;
}
