// The selected row's callers and callees.

const MAX_NEIGHBOURS = 50;

/**
 * A stack is charged to the outermost call of each row on it, so that recursion counts once.
 * A count of calls belongs to the last call alone.
 * @param {number} subject
 */
function sumNeighbours(subject) {
  const {starts, frames} = stacks;
  const {rows, ofFunction} = chosenGrouping();
  const callers = rows.map(noAmount);
  const callees = rows.map(noAmount);
  const lastSeenOn = new Int32Array(rows.length).fill(-1);
  const lastCallOnly = state.metric.countsCalls;
  for (const stack of countedStacks()) {
    let caller = -1;
    for (let i = starts[stack]; i < starts[stack + 1]; ++i) {
      const callee = ofFunction[frames[i]];
      const isCharged = lastCallOnly ? i + 1 === starts[stack + 1] : lastSeenOn[callee] !== stack;
      if (caller >= 0 && isCharged) {
        if (callee === subject) addStack(callers[caller], stack);
        if (caller === subject) addStack(callees[callee], stack);
      }
      lastSeenOn[callee] = stack;
      caller = callee;
    }
  }
  return {callers, callees};
}

/** @param {Amount[]} amounts By row. */
function neighbourItems(amounts) {
  const {rows} = chosenGrouping();
  const ids = [...amounts.keys()]
      .filter((id) => amounts[id].now || amounts[id].before)
      .sort((a, b) => sizeOf(amounts[b]) - sizeOf(amounts[a]));
  const items = ids.slice(0, MAX_NEIGHBOURS).map((id) => {
    const whole = rowSums[state.selected].total;
    const share = amountCell('span', scaleNoise(amounts[id], whole), whole.now);
    const item = html('li', '', nameCell('span', rowColor(id), rows[id]), share);
    return actOn(item, () => selectRow(id));
  });
  if (ids.length === 0) items.push(html('li', 'none', 'nothing'));
  if (ids.length > MAX_NEIGHBOURS) {
    items.push(html('li', 'none', `and ${WHOLE.format(ids.length - MAX_NEIGHBOURS)} more`));
  }
  return items;
}

function drawNeighbours() {
  const sum = rowSums[state.selected];
  byId('neighbours').hidden = !sum;
  if (!sum) return;
  const {callers, callees} = sumNeighbours(sum.id);
  byId('callers').replaceChildren(...neighbourItems(callers));
  byId('callees').replaceChildren(...neighbourItems(callees));
  byId('subject').replaceChildren(
      html('strong', '', sum.row.name),
      html('span', '', `self ${describeAmount(sum.self)}, inclusive ${describeAmount(sum.total)}`),
      html('span', 'place', [sum.row.file, sum.row.object].filter(Boolean).join(' in ')));
}
