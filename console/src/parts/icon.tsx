const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";
const PATHS = {
  playground: "M9 3h6M10 3v6l-5.500 10a1.400 1.400 0 0 0 1.200 2h12.600a1.400 1.400 0 0 0 1.200-2L14 9V3M7.500 15h9",
  live: "M3 12h4l3-8 4 16 3-8h4",
  decisions: "M9 6h12M9 12h12M9 18h12M4 6h.5M4 12h.5M4 18h.5",
  review: "M4 5h16v15H4zM8.500 12.500l2.500 2.500 4.500-5",
  rules: "M4 7h9M17 7h3M4 17h3M11 17h9M15 4.500v5M9 14.500v5",
  knowledge: "M12 6c-2-1.500-5-2-9-2v14c4 0 7 .5 9 2 2-1.500 5-2 9-2V4c-4 0-7 .5-9 2zM12 6v14",
  good: "M5 12.500l4.500 4.500L19 7.500",
  mend: "M4 20l1-4.500L16.500 4 20 7.500 8.500 19zM14 6.500l3.500 3.500",
  stop: `${RING}M5.700 5.700l12.600 12.600`,
  wrong: "M6 6l12 12M18 6L6 18",
  doubt: "M8 8.500a4 4 0 1 1 6 3.500c-1.300.8-2 1.500-2 3M12 19.500v.1",
  warning: "M12 4l9.500 16h-19zM12 10v4.500M12 17.300v.1",
  idle: "M6 12h12",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
