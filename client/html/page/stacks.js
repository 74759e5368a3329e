// The stacks, and the sums over them.

/** @typedef {{rows: Row[], ofFunction: number[]}} Grouping */

/** @type {Grouping} */
const functions = {rows: data.functions, ofFunction: data.functions.map((_, id) => id)};
const objects = groupByObject();
const stacks = unpackStacks(data.stacks, state.metric.values.length);

/**
 * The program comes first, then the objects with most functions, which so get the clearest colours.
 * @return {Grouping}
 */
function groupByObject() {
  /** @type {Map<string, number>} */
  const counts = new Map();
  // A group, such as <jemalloc>, stands in for its object.
  const homes = data.functions.map(({name, object}) => object || (/^<.*>$/.test(name) ? name : ''));
  for (const home of homes) counts.set(home, (counts.get(home) ?? 0) + 1);
  const rank = (/** @type {string} */ path) =>
      baseName(path) === data.program ? data.functions.length : counts.get(path) ?? 0;
  const paths = [...counts.keys()].sort((a, b) => rank(b) - rank(a));
  const ids = new Map(paths.map((path, id) => [path, id]));
  return {
    rows: paths.map((object) => ({name: baseName(object) || '[no object]', object, file: ''})),
    ofFunction: homes.map((home) => ids.get(home) ?? 0),
  };
}

/**
 * Stack i is frames[starts[i]] up to frames[starts[i + 1]].
 * @param {number[]} code
 * @param {number} count
 */
function unpackStacks(code, count) {
  const starts = new Uint32Array(count + 1);
  for (let stack = 0, at = 0; stack < count; ++stack, at += 2 + code[at + 1]) {
    starts[stack + 1] = starts[stack] + code[at] + code[at + 1];
  }
  const frames = new Uint32Array(starts[count]);
  for (let stack = 0, at = 0; stack < count; ++stack) {
    const shared = code[at];
    at += 2;
    if (shared) frames.copyWithin(starts[stack], starts[stack - 1], starts[stack - 1] + shared);
    for (let i = starts[stack] + shared; i < starts[stack + 1]; ++i) frames[i] = code[at++];
  }
  return {starts, frames};
}

/** @return {Amount} */
function noAmount() {
  return {now: 0, before: 0, noise: 0};
}

/**
 * @param {Amount} amount
 * @param {number} stack
 */
function addStack(amount, stack, metric = state.metric) {
  amount.now += metric.values[stack];
  if (metric.before) amount.before += metric.before[stack];
}

/**
 * What an amount is ranked by.
 * @param {Amount} amount
 */
function sizeOf({now, before}) {
  return Math.abs(now - before);
}

/** @type {Map<Metric, {total: Amount, counted: number[], functions?: RowSum[]}>} */
const summaries = new Map();

/** @param {Metric} metric */
function summaryOf(metric) {
  let summary = summaries.get(metric);
  if (!summary) {
    summary = {total: {...noAmount(), noise: metric.noise?.total ?? 0}, counted: []};
    for (let stack = 0; stack < metric.values.length; ++stack) {
      addStack(summary.total, stack, metric);
      if (metric.values[stack] || metric.before?.[stack]) summary.counted.push(stack);
    }
    summaries.set(metric, summary);
  }
  return summary;
}

/** @param {Metric} metric */
function totalOf(metric) {
  return summaryOf(metric).total;
}

/** The stacks that have any of the chosen metric. */
function countedStacks() {
  return summaryOf(state.metric).counted;
}

function chosenGrouping() {
  return state.byObject ? objects : functions;
}

/** @typedef {{id: number, row: Row, self: Amount, total: Amount}} RowSum */

/**
 * A row's total counts a stack once, however often the row is on it.
 * @param {Grouping} grouping
 * @return {RowSum[]}
 */
function sumRows(grouping) {
  const {rows, ofFunction} = grouping;
  const {starts, frames} = stacks;
  const sums = rows.map((row, id) => ({id, row, self: noAmount(), total: noAmount()}));
  const lastSeenOn = new Int32Array(rows.length).fill(-1);
  for (const stack of countedStacks()) {
    for (let i = starts[stack]; i < starts[stack + 1]; ++i) {
      const id = ofFunction[frames[i]];
      if (lastSeenOn[id] !== stack) addStack(sums[id].total, stack);
      lastSeenOn[id] = stack;
    }
    addStack(sums[ofFunction[frames[starts[stack + 1] - 1]]].self, stack);
  }
  const noises = new Map(state.metric.noise?.[grouping === objects ? 'objects' : 'functions']);
  for (const {row, self, total} of sums) [self.noise, total.noise] = noises.get(row.name) ?? [0, 0];
  return sums;
}

function functionSums() {
  return summaryOf(state.metric).functions ??= sumRows(functions);
}

/**
 * Sampling noise grows with the square root of what was sampled.
 * @param {Amount} part
 * @param {Amount} whole
 */
function scaleNoise(part, whole) {
  part.noise = whole.noise * Math.sqrt((part.now + part.before) / (whole.now + whole.before)) || 0;
  return part;
}

/**
 * The stacks with any frame that passes the test.
 * @param {boolean[]} passes By function.
 */
function sumMatching(passes) {
  const {starts, frames} = stacks;
  const sum = noAmount();
  for (const stack of countedStacks()) {
    let i = starts[stack];
    while (i < starts[stack + 1] && !passes[frames[i]]) ++i;
    if (i < starts[stack + 1]) addStack(sum, stack);
  }
  return scaleNoise(sum, totalOf(state.metric));
}
