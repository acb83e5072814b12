import type { Point } from "../lib/layout";

export interface Bounds {
  left: number;
  right: number;
  top: number;
  bottom: number;
}

export const CHARACTER_PX = 6.6;
const LINE_PX = 14;
const CLEAR_PX = 14;

const overlap = (a: Bounds, b: Bounds) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** Puts each point's text, if it has any, on the side where it covers least. */
export function placeLabels(points: (Point & { text: string })[], plot: Bounds) {
  const taken = points.map(({ x, y }) => ({
    left: x - 7,
    right: x + 7,
    top: y - 7,
    bottom: y + 7,
  }));
  return points
    .filter(({ text }) => text)
    .map(({ x, y, text }) => {
      const width = text.length * CHARACTER_PX;
      const [after, before] = [x + CLEAR_PX * 0.8, x - CLEAR_PX * 0.8 - width];
      const rows = [-CLEAR_PX, CLEAR_PX, -2 * CLEAR_PX, 2 * CLEAR_PX];
      const sides = rows.flatMap((down) =>
        [after, before].map((start) => {
          const left = Math.max(plot.left + 4, Math.min(start, plot.right - width));
          const top = y + down - LINE_PX / 2;
          const box = { left, right: left + width, top, bottom: top + LINE_PX };
          const outside = box.top < plot.top || box.bottom > plot.bottom;
          return {
            box,
            cost: taken.filter((other) => overlap(box, other)).length + (outside ? 2 : 0),
          };
        }),
      );
      const { box } = sides.reduce((best, side) => (side.cost < best.cost ? side : best));
      taken.push(box, box);
      return { text, x: box.left, y: box.bottom - 3 };
    });
}
