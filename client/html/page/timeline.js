// The heap over time, and the functions that held it at the chosen snapshot.

const MARGIN = {left: 72, right: 20, top: 22, bottom: 28};
const LARGEST_RSS_PER_HEAP = 8;

/** @type {{label: string, color: string, top: (s: Snapshot) => number}[]} Back to front. */
const HEAP_LAYERS = [
  {label: 'stacks', color: 'hsl(205 62% 76%)', top: (s) => s.useful + s.extra + s.stack},
  {label: 'allocator overhead', color: 'hsl(40 92% 76%)', top: (s) => s.useful + s.extra},
  {label: 'requested', color: 'hsl(24 96% 70%)', top: (s) => s.useful},
];
const heightOf = HEAP_LAYERS[0].top;

/** @param {number} bytes */
function formatBytes(bytes) {
  return formatValue(bytes, 'bytes');
}

/** @param {number} time */
function formatMoment(time) {
  const {inBytes} = data.timelines[state.timeline];
  return inBytes ? formatBytes(time) : formatValue(time * 1e6, 'nanoseconds');
}

/**
 * A program that never frees has no peak snapshot; its highest stands in.
 * @param {Snapshot[]} snapshots
 */
function peakOf(snapshots) {
  const highest = snapshots.reduce((a, b) => heightOf(b) > heightOf(a) ? b : a);
  const marked = snapshots.find(({peak}) => peak);
  return marked && heightOf(marked) * 1.02 >= heightOf(highest) ? marked : highest;
}

/** @param {Snapshot[]} snapshots */
function timelineScales(snapshots) {
  const {width, height} = byId('timeline').getBoundingClientRect();
  const {rss, inBytes} = data.timelines[state.timeline];
  const lastRead = inBytes ? 0 : rss[rss.length - 1]?.time ?? 0;
  const end = Math.max(1, snapshots[snapshots.length - 1].time, lastRead);
  const heap = snapshots.reduce((high, snapshot) => Math.max(high, heightOf(snapshot)), 4);
  const highestRss = inBytes ? 0 : rss.reduce((high, {bytes}) => Math.max(high, bytes), 0);
  // Beside a far larger RSS the heap would be flat, so then only the figure is given.
  const drawsRss = highestRss <= LARGEST_RSS_PER_HEAP * heap;
  const most = Math.max(heap, drawsRss ? highestRss : 0);
  const step = 2 ** Math.ceil(Math.log2(most / 5));
  const ceiling = step * Math.ceil(most / step);
  const floor = height - MARGIN.bottom;
  const span = width - MARGIN.left - MARGIN.right;
  return {
    end, step, ceiling, highestRss, drawsRss,
    x: (/** @type {number} */ time) => MARGIN.left + span * time / end,
    y: (/** @type {number} */ bytes) => floor - (floor - MARGIN.top) * bytes / ceiling,
  };
}

/** @param {ReturnType<typeof timelineScales>} scales */
function timelineAxes({x, y, end, step, ceiling}) {
  const parts = [];
  for (let bytes = 0; bytes <= ceiling; bytes += step) {
    parts.push(
        svg('line', {class: 'grid', x1: x(0), x2: x(end), y1: y(bytes), y2: y(bytes)}),
        svg('text', {x: x(0) - 8, y: y(bytes) + 4, 'text-anchor': 'end'}, formatBytes(bytes)));
  }
  for (const part of [0, 0.25, 0.5, 0.75, 1]) {
    const place = {x: x(part * end), y: y(0) + 17, 'text-anchor': part < 1 ? 'middle' : 'end'};
    parts.push(svg('text', place, formatMoment(part * end)));
  }
  return parts;
}

/** @param {ReturnType<typeof timelineScales>} scales */
function rssCurve({x, y, end, ceiling, highestRss, drawsRss}) {
  if (highestRss === 0) return [];
  const place = {class: 'rss', x: x(end), y: y(ceiling) - 9, 'text-anchor': 'end'};
  const label = `RSS${drawsRss ? '' : ', above this chart'}: up to ${formatBytes(highestRss)}`;
  const {rss} = data.timelines[state.timeline];
  const points = rss.map(({time, bytes}) => `${x(time)},${y(bytes)}`).join(' ');
  return [...drawsRss ? [svg('polyline', {class: 'rss', points})] : [], svg('text', place, label)];
}

function drawTimeline() {
  const {snapshots} = data.timelines[state.timeline];
  const scales = timelineScales(snapshots);
  const {x, y, end} = scales;
  const peak = peakOf(snapshots);
  const detailedPeak = peak.holders.length ? peak : nearestSnapshot(x(peak.time), true);
  const shown = snapshots[state.snapshot] ?? detailedPeak ?? peak;
  const layers = HEAP_LAYERS.slice(snapshots.some(({stack}) => stack) ? 0 : 1);
  const dot = (/** @type {Snapshot} */ s) => ({cx: x(s.time), cy: y(heightOf(s))});
  const side = peak.time > end / 2 ? {'text-anchor': 'end', dx: -6} :
                                     {'text-anchor': 'start', dx: 6};
  byId('timeline').replaceChildren(
      ...timelineAxes(scales),
      ...layers.map(({color, top}) => {
        const outline = snapshots.map((s) => `${x(s.time)},${y(top(s))}`).join(' ');
        const last = `${x(end)},${y(top(snapshots[snapshots.length - 1]))}`;
        const points = `${x(snapshots[0].time)},${y(0)} ${outline} ${last} ${x(end)},${y(0)}`;
        return svg('polygon', {points, fill: color});
      }),
      ...rssCurve(scales),
      svg('line', {class: 'chosen', x1: x(shown.time), x2: x(shown.time), y1: 0, y2: y(0)}),
      ...snapshots.filter(({holders}) => holders.length)
          .map((s) => svg('circle', {class: 'mark', r: 3, ...dot(s)})),
      svg('circle', {class: 'peak', r: 4.5, ...dot(peak)}),
      svg('text', {class: 'peak', x: dot(peak).cx, y: dot(peak).cy - 9, ...side},
          `peak ${formatBytes(heightOf(peak))}, with overhead`));
  byId('heap-legend').replaceChildren(
      ...layers.reverse().map((l) => legendEntry(l.color, l.label)));
  drawHolders(shown, shown === peak);
}

/**
 * @param {Snapshot} snapshot
 * @param {boolean} isPeak
 */
function drawHolders({time, useful, holders}, isPeak) {
  byId('snapshot').textContent =
      `Who holds ${formatBytes(useful)} at ${formatMoment(time)}${isPeak ? ', the peak' : ''}`;
  byId('holders').replaceChildren(...holders.map(([id, bytes]) => {
    const name = nameCell('span', objectColor(objects.ofFunction[id]), data.functions[id]);
    const item = html('li', '', name, shareCell('span', bytes, useful, 'bytes'));
    return actOn(item, () => selectFunction(id));
  }));
}

/**
 * @param {number} left Pixels from the chart's edge.
 * @param {boolean} withHolders
 * @return {Snapshot | undefined}
 */
function nearestSnapshot(left, withHolders) {
  const {snapshots} = data.timelines[state.timeline];
  const {x} = timelineScales(snapshots);
  return snapshots.filter(({holders}) => holders.length || !withHolders)
      .sort((a, b) => Math.abs(x(a.time) - left) - Math.abs(x(b.time) - left))[0];
}

function setUpTimeline() {
  document.querySelectorAll('.heap').forEach(
      (section) => section.toggleAttribute('hidden', data.timelines.length === 0));
  if (data.timelines.length === 0) return;
  const chooser = /** @type {HTMLSelectElement} */ (byId('process'));
  chooser.append(...data.timelines.map(({process}) => html('option', '', process)));
  const leftOut = data.timelineCount - data.timelines.length;
  if (leftOut) chooser.appendChild(new Option(`${leftOut} smaller, left out`)).disabled = true;
  chooser.hidden = data.timelineCount === 1;
  chooser.onchange = () => {
    Object.assign(state, {timeline: chooser.selectedIndex, snapshot: -1});
    drawTimeline();
  };
  const chart = byId('timeline');
  const leftOf = (/** @type {MouseEvent} */ e) => e.clientX - chart.getBoundingClientRect().left;
  chart.onmousemove = (event) => {
    const s = nearestSnapshot(leftOf(event), false);
    if (!s) return;
    showTooltip(event, [
      `${formatBytes(heightOf(s))} at ${formatMoment(s.time)}`,
      `${formatBytes(s.useful)} requested, ${formatBytes(s.extra)} overhead`,
    ]);
  };
  chart.onmouseleave = hideTooltip;
  chart.onclick = (event) => {
    const snapshot = nearestSnapshot(leftOf(event), true);
    state.snapshot = data.timelines[state.timeline].snapshots.findIndex((s) => s === snapshot);
    drawTimeline();
  };
  addEventListener('resize', drawTimeline);
  drawTimeline();
}
