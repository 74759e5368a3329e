// The flame graph. Its tree is grown only as far as it is drawn, so a huge profile opens at once.

const ROW_HEIGHT = 20;
const MAX_FRAMES = 4000;
/** Shares of the graph's width. */
const NARROWEST_FRAME = 0.002;
const NARROWEST_LABEL = 0.022;

/**
 * @typedef {object} FlameNode
 * @property {number[]} path The functions from the root.
 * @property {number[]} stacks
 * @property {Amount} amount
 * @property {number} weight Its width. In a diff both sides add to it, so what vanished is seen.
 *
 * @typedef {{node: FlameNode, left: number, width: number, merged?: number}} Placed
 */

/** @type {WeakMap<EventTarget, Placed>} */
const placedFrames = new WeakMap();

/**
 * @param {number[]} path
 * @param {number[]} members
 * @return {FlameNode}
 */
function flameNode(path, members) {
  const {values, before} = state.metric;
  const node = {path, stacks: members, amount: noAmount(), weight: 0};
  for (const stack of members) {
    addStack(node.amount, stack);
    node.weight += Math.abs(values[stack]) + Math.abs(before?.[stack] ?? 0);
  }
  const id = path[path.length - 1];
  if (isDiff) scaleNoise(node.amount, functionSums()[id]?.total ?? totalOf(state.metric));
  return node;
}

/**
 * The widest first.
 * @param {FlameNode} node
 */
function childrenOf({path, stacks: members}) {
  const {starts, frames} = stacks;
  const depth = path.length;
  /** @type {Map<number, number[]>} */
  const groups = new Map();
  for (const stack of members) {
    if (starts[stack] + depth >= starts[stack + 1]) continue;
    const id = frames[state.inverted ? starts[stack + 1] - 1 - depth : starts[stack] + depth];
    if (!groups.get(id)?.push(stack)) groups.set(id, [stack]);
  }
  return [...groups]
      .map(([id, group]) => flameNode([...path, id], group))
      .sort((a, b) => b.weight - a.weight);
}

/** From the root to the frame that fills the graph, or as far as this metric has that path. */
function zoomedChain() {
  const chain = [flameNode([], countedStacks())];
  for (const id of state.zoom) {
    const depth = chain.length - 1;
    const next = childrenOf(chain[depth]).find(({path}) => path[depth] === id);
    if (!next) break;
    chain.push(next);
  }
  return chain;
}

/**
 * Children too narrow to draw become one frame.
 * @param {Placed} parent
 * @param {number} narrowest
 * @return {Placed[]}
 */
function placeChildren(parent, narrowest) {
  const scale = parent.width / parent.node.weight;
  const children = childrenOf(parent.node);
  const wide = children.filter(({weight}) => weight * scale >= narrowest);
  const narrow = children.slice(wide.length);
  const rest = narrow.length ? [flameNode(narrow[0].path, narrow.flatMap((n) => n.stacks))] : [];
  let left = parent.left;
  return [...wide, ...rest].map((node) => {
    const width = node.weight * scale;
    left += width;
    return {node, left: left - width, width, merged: node === rest[0] ? narrow.length : 0};
  });
}

/**
 * Row by row; once there are many frames, only the wider ones are followed further down.
 * @param {FlameNode} top
 */
function placeFrames(top) {
  /** @type {Placed[]} */
  const placed = [{node: top, left: 0, width: 1}];
  for (const parent of placed) {
    if (parent.merged) continue;
    const narrowest = NARROWEST_FRAME * 10 ** (placed.length / MAX_FRAMES);
    placed.push(...placeChildren(parent, narrowest).filter((p) => p.width >= NARROWEST_FRAME));
  }
  return placed;
}

/** @param {Placed} placed */
function frameLabel({node, merged}) {
  if (merged) return `${WHOLE.format(merged)} narrower`;
  return node.path.length ? data.functions[node.path[node.path.length - 1]].name : 'all';
}

/**
 * @param {Placed} placed
 * @param {string} role
 */
function frameBox(placed, role) {
  const {path, amount} = placed.node;
  const label = placed.width >= NARROWEST_LABEL ? frameLabel(placed) : '';
  const kind = placed.merged ? 'rest' : path.length ? role : 'root';
  const element = html('div', `frame ${kind}`, label);
  element.style.left = `${100 * placed.left}%`;
  element.style.width = `${100 * placed.width}%`;
  element.style.top = `${ROW_HEIGHT * path.length}px`;
  if (path.length && !placed.merged) {
    element.style.background = isDiff ? changeColor(amount) : functionColor(path[path.length - 1]);
  }
  placedFrames.set(element, placed);
  return element;
}

function drawFlame() {
  const chain = zoomedChain();
  const placed = placeFrames(chain[chain.length - 1]);
  const flame = byId('flame');
  flame.replaceChildren(
      ...chain.slice(0, -1).map((node) => frameBox({node, left: 0, width: 1}, 'ancestor')),
      ...placed.map((frame) => frameBox(frame, '')));
  flame.style.height = `${ROW_HEIGHT * (placed[placed.length - 1].node.path.length + 1)}px`;
  byId('invert').setAttribute('aria-pressed', `${state.inverted}`);
  byId('reset').toggleAttribute('disabled', chain.length === 1);
  hideTooltip();
  markMatches();
}

function markMatches() {
  const {search} = state;
  const flame = byId('flame');
  flame.classList.toggle('searching', search !== null);
  byId('matched').textContent = '';
  if (!search) return;
  const passes = data.functions.map(({name}) => search.test(name));
  for (const element of Array.from(flame.children)) {
    const placed = placedFrames.get(element);
    const path = placed && !placed.merged ? placed.node.path : [];
    element.classList.toggle('match', passes[path[path.length - 1]] === true);
  }
  byId('matched').textContent = `${describeAmount(sumMatching(passes))} matched`;
}

/** @param {MouseEvent} event */
function describeFrame(event) {
  const placed = event.target && placedFrames.get(event.target);
  if (!placed) return hideTooltip();
  const {path, amount} = placed.node;
  const row = placed.merged ? undefined : data.functions[path[path.length - 1]];
  const place = row ? [row.file, row.object] : [];
  showTooltip(event, [frameLabel(placed), describeAmount(amount), ...place]);
}

/** @param {MouseEvent} event */
function zoomToFrame(event) {
  const placed = event.target && placedFrames.get(event.target);
  if (!placed || placed.merged) return;
  state.zoom = placed.node.path;
  drawFlame();
  if (state.zoom.length) selectFunction(state.zoom[state.zoom.length - 1]);
}

function drawLegend() {
  const busiest = () => sumRows(objects).filter(({total}) => total.now).sort(
      (a, b) => b.self.now - a.self.now).slice(0, 5);
  byId('legend').replaceChildren(...isDiff ? [
    legendEntry('hsl(2 88% 72%)', 'grew'),
    legendEntry('hsl(210 88% 72%)', 'shrank'),
    legendEntry(changeColor(noAmount()), 'same, or within noise'),
    html('li', '', 'width is old plus new'),
  ] : busiest().map(({id, row}) => legendEntry(objectColor(id), row.name)));
}
