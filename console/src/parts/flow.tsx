// A rule set's flow, as a diagram and in words.
import { Graph, layout } from "@dagrejs/dagre";
import { useMemo } from "preact/hooks";
import type { Flow } from "../contract";
import { t } from "../words";
import { Facts, Scroller } from "./states";

type Point = { x: number; y: number };
type Box = Point & { width: number; height: number };

const START = "start";
const MOST_MOVES_DRAWN = 300;
const widthOf = (name: string) => 32 + [...name].reduce((sum, letter) => sum + (letter > "\u2e80" ? 14 : 8.4), 0);

function arranged({ initial, states }: Flow, withMoves: boolean) {
  const graph = new Graph().setGraph({
    rankdir: withMoves ? "LR" : "TB",
    ranksep: 56,
    nodesep: 24,
    marginx: 8,
    marginy: 8,
  });
  graph.setDefaultEdgeLabel(() => ({}));
  // The layout takes some names for its own, so states go by number.
  const ids = new Map(states.map(({ name }, index) => [name, `s${index}`]));
  const id = (name: string) => ids.get(name) as string;
  graph.setNode(START, { width: 12, height: 12 });
  const inOrder = states.toSorted((one, other) => Number(other.name === initial) - Number(one.name === initial));
  for (const { name } of inOrder) graph.setNode(id(name), { width: widthOf(name), height: 38 });
  // Unseen, these put states that no move joins into one row, which the layout fills from the right.
  for (const { name } of withMoves ? [] : inOrder.toReversed()) graph.setEdge(START, id(name));
  graph.setEdge(START, id(initial));
  for (const { name, next } of withMoves ? inOrder : []) {
    for (const target of next.filter((each) => each !== name)) graph.setEdge(id(name), id(target));
  }
  layout(graph);
  const box = (name: string) => graph.node(id(name)) as Box;
  const moves = graph
    .edges()
    .filter(({ w }) => withMoves || w === id(initial))
    .map((edge) => graph.edge(edge).points as Point[]);
  return { size: graph.graph() as Box, start: graph.node(START) as Box, box, moves };
}

/** Smooth through the middles between its points. */
function curve([first, ...rest]: Point[]) {
  const bends = rest.slice(0, -1).map((point, index) => {
    const next = rest[index + 1];
    const end = index === rest.length - 2 ? next : { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 };
    return `Q${point.x} ${point.y} ${end.x} ${end.y}`;
  });
  return `M${first.x} ${first.y}${bends.join("") || `L${rest[0].x} ${rest[0].y}`}`;
}

export function FlowDiagram({ flow }: { flow: Flow }) {
  const { states } = flow;
  const free = states.every(({ name, next }) => states.every((other) => [name, ...next].includes(other.name)));
  const drawn = !free && states.reduce((sum, state) => sum + state.next.length, 0) <= MOST_MOVES_DRAWN;
  const { size, start, box, moves } = useMemo(() => arranged(flow, drawn), [flow, drawn]);
  const told = states.filter((state) => !free || state.when || state.expects.length || state.forbids.length);
  const quoted = (texts: string[]) => texts.map((text) => `“${text}”`).join(" ");
  return (
    <>
      <Scroller label={t("Flow diagram")}>
        <svg class="flow" width={size.width} height={size.height} role="img">
          <title>{t("A conversation starts in {state}.", { state: flow.initial })}</title>
          <marker id="arrow" viewBox="0 0 10 10" refX="10" refY="5" markerWidth="7" markerHeight="7" orient="auto">
            <polygon points="0,0 10,5 0,10" />
          </marker>
          <circle cx={start.x} cy={start.y} r="6" />
          {moves.map((points, index) => (
            <path key={index} d={curve(points)} marker-end="url(#arrow)" />
          ))}
          {states.map(({ name }) => {
            const { x, y, width, height } = box(name);
            return (
              <g key={name}>
                <rect x={x - width / 2} y={y - height / 2} width={width} height={height} rx="10" />
                <text x={x} y={y}>
                  {name}
                </text>
              </g>
            );
          })}
        </svg>
      </Scroller>
      {!drawn && (
        <p class="quiet">
          {t(free ? "Every move between these states is allowed." : "There are too many moves to draw.")}
        </p>
      )}
      {told.length > 0 && (
        <ul class="tiles">
          {told.map((state) => (
            <li key={state.name}>
              <strong>{state.name}</strong>
              <Facts
                rows={[
                  [t("Moves to"), state.next.join(", ") || t("Nowhere")],
                  [t("Entered when"), state.when && <code key="when">{state.when}</code>],
                  [t("Expects"), quoted(state.expects)],
                  [t("Forbids"), quoted(state.forbids)],
                ]}
              />
            </li>
          ))}
        </ul>
      )}
    </>
  );
}
