// Rows and files by partition. The table beside it has the same figures for those who cannot see it.

import { h, svg } from "./dom.js";
import { count, number, partitionText, roughly } from "./format.js";

const HEIGHT = 100;
// So that a few partitions do not make bars as wide as the chart.
const LEAST_SLOTS = 12;

function bars(partitions, figure, title, noun) {
  const most = Math.max(0, ...partitions.map((partition) => roughly(partition[figure])));
  const bar = (partition, slot) => {
    const value = partition[figure];
    const height = value == null ? HEIGHT : (HEIGHT * roughly(value)) / Math.max(most, 1);
    const place = { x: slot + 0.1, width: 0.8, y: HEIGHT - height, height, class: value == null ? "unknown" : figure };
    const words = `${partitionText(partition.name)}: ${value == null ? "unknown" : count(value, noun)}`;
    return svg("rect", place, svg("title", {}, words));
  };
  const viewBox = `0 0 ${Math.max(partitions.length, LEAST_SLOTS)} ${HEIGHT}`;
  return h(
    "figure",
    {},
    h("figcaption", {}, h("span", {}, title), h("span", {}, `up to ${number(most)}`)),
    svg("svg", { viewBox, preserveAspectRatio: "none", role: "img", "aria-label": title }, partitions.map(bar)),
  );
}

export function chart(partitions) {
  const withData = partitions.filter((partition) => partition.hasData);
  if (!withData.length) return null;
  const ends = withData.length < LEAST_SLOTS ? [withData[0]] : [withData[0], withData.at(-1)];
  return h(
    "div",
    { class: "chart" },
    bars(withData, "rows", "Rows by partition", "row"),
    bars(withData, "files", "Files by partition", "file"),
    h(
      "div",
      { class: "axis" },
      ends.map(({ name }) => h("span", {}, partitionText(name))),
    ),
  );
}
