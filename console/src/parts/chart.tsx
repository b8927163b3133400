// Charts over time. Series differ by pattern as well as by colour.
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { preferences } from "../preferences";
import { locale, moment } from "../words";

export type Look = "accent" | "dashed" | "good" | "warn" | "bad";
export type Series = { name: string; look: Look; values: (number | null)[] };
type Props = { label: string; times: number[]; series: Series[]; bars?: boolean; format: (value: number) => string };

const HEIGHT = 170;
const DAY = 86_400;

export function Chart(props: Props) {
  const box = useRef<HTMLDivElement>(null);
  const [at, setAt] = useState<number | null>(null);
  const latest = useRef(props);
  latest.current = props;
  const drawn = JSON.stringify([props, preferences]);

  useEffect(() => {
    const element = box.current as HTMLElement;
    let plot = draw(element, latest.current, setAt);
    const redraw = () => {
      plot.destroy();
      plot = draw(element, latest.current, setAt);
    };
    const sizes = new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: HEIGHT }));
    const darkness = matchMedia("(prefers-color-scheme: dark)");
    sizes.observe(element);
    darkness.addEventListener("change", redraw);
    return () => {
      sizes.disconnect();
      darkness.removeEventListener("change", redraw);
      plot.destroy();
    };
  }, [drawn]);

  return (
    <>
      <div class="chart" role="img" aria-label={props.label} ref={box} />
      <div class="legend">
        {props.series.map(({ name, look, values }) => (
          <span key={name}>
            <i class={`${look} ${props.bars ? "" : "line"}`} />
            {name} {at !== null && values[at] !== null && <strong>{props.format(values[at])}</strong>}
          </span>
        ))}
        {at !== null && <span class="pushed">{moment(1000 * props.times[at])}</span>}
      </div>
    </>
  );
}

function draw(element: HTMLElement, { times, series, bars, format }: Props, onPoint: (index: number | null) => void) {
  const colour = (name: string) => {
    element.style.color = `var(--${name === "dashed" ? "text" : name})`;
    return getComputedStyle(element).color;
  };
  const step = times[1] - times[0];
  const long = step * times.length > 2 * DAY;
  const timeFormat: Intl.DateTimeFormatOptions = long ? { month: "short", day: "numeric" } : { timeStyle: "short" };
  const axis = { stroke: colour("quiet"), font: "12px system-ui, sans-serif", ticks: { show: false } };
  // A stack is drawn as its running totals, the tallest first.
  const totals = series.map((_, top) =>
    times.map((_, index) => series.slice(0, top + 1).reduce((sum, each) => sum + (each.values[index] ?? 0), 0)),
  );
  const layers = series.map((each, index) => ({ ...each, values: bars ? totals[index] : each.values })).reverse();
  const styles = layers.map(
    ({ look }): uPlot.Series =>
      bars
        ? {
            paths: uPlot.paths.bars?.({ size: [0.75] }),
            fill: pattern(look, colour(look === "accent" ? look : `${look}-fill`), colour("surface")),
            width: 0,
            points: { show: false },
          }
        : { stroke: colour(look), width: 2, dash: look === "dashed" ? [6, 4] : [], points: { show: true, size: 4 } },
  );
  const options: uPlot.Options = {
    width: element.clientWidth,
    height: HEIGHT,
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    scales: {
      x: { range: [times[0] - step / 2, times[times.length - 1] + step / 2] },
      y: { range: (_, __, most) => [0, Math.max(most ?? 0, 1)] },
    },
    axes: [
      {
        ...axis,
        size: 28,
        space: 70,
        grid: { show: false },
        values: (_, ticks) => ticks.map((tick) => new Date(1000 * tick).toLocaleString(locale(), timeFormat)),
      },
      {
        ...axis,
        size: (_, names) => 22 + Math.max(40, ...(names ?? []).map((name) => 7 * name.length)),
        grid: { stroke: colour("line"), width: 1 },
        incrs: [0, 1, 2, 3, 4, 5, 6, 7].flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power)),
        values: (_, ticks) => ticks.map(format),
      },
    ],
    series: [{}, ...styles],
    hooks: { setCursor: [(plot) => onPoint(plot.cursor.idx ?? null)] },
  };
  return new uPlot(options, [times, ...layers.map((layer) => layer.values)], element);
}

function pattern(look: Look, ink: string, paper: string) {
  if (look !== "warn" && look !== "bad") return ink;
  const tile = document.createElement("canvas");
  const size = Math.round(6 * devicePixelRatio);
  tile.width = tile.height = size;
  const pen = tile.getContext("2d") as CanvasRenderingContext2D;
  pen.fillStyle = ink;
  pen.fillRect(0, 0, size, size);
  pen.fillStyle = paper;
  if (look === "warn") pen.fillRect(0, 0, size, size / 4);
  else pen.fillRect(size / 3, size / 3, size / 3, size / 3);
  return pen.createPattern(tile, "repeat") ?? ink;
}
