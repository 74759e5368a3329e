// The sortable table of functions or objects.

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} className
 * @property {(a: RowSum, b: RowSum) => number} compare
 * @property {(sum: RowSum) => HTMLElement} cell
 */

/** @type {RowSum[]} By row, for the chosen metric and grouping. */
let rowSums = [];

/** @param {number} id */
function rowColor(id) {
  return objectColor(state.byObject ? id : objects.ofFunction[id]);
}

/**
 * @param {string} title
 * @param {'self' | 'total'} field
 * @return {Column}
 */
function amountColumn(title, field) {
  return {
    title: isDiff ? `${title} change` : title,
    className: 'number',
    compare: (a, b) => sizeOf(b[field]) - sizeOf(a[field]) || sizeOf(b.total) - sizeOf(a.total),
    cell: (sum) => amountCell('td', sum[field], totalOf(state.metric).now),
  };
}

/** @return {Column[]} */
function tableColumns() {
  return [
    amountColumn('Self', 'self'),
    amountColumn('Inclusive', 'total'),
    {
      title: 'Name',
      className: '',
      compare: (a, b) => a.row.name.localeCompare(b.row.name),
      cell: ({id, row}) => nameCell('td', rowColor(id), row),
    },
    {
      title: state.byObject ? 'Path' : 'Object',
      className: state.byObject ? '' : 'object',
      compare: (a, b) => baseName(a.row.object).localeCompare(baseName(b.row.object)),
      cell: ({row}) =>
          html('td', 'name object', state.byObject ? row.object : baseName(row.object)),
    },
  ];
}

/**
 * @param {Column} column
 * @param {boolean} isSorted
 */
function headerCell(column, isSorted) {
  const cell = html('th', column.className, html('button', '', column.title));
  const descending = (column.className === 'number') !== state.sort.reversed;
  if (isSorted) cell.setAttribute('aria-sort', descending ? 'descending' : 'ascending');
  cell.onclick = () => {
    state.sort = {column: column.title, reversed: isSorted && !state.sort.reversed};
    drawTable();
  };
  return cell;
}

function drawTable() {
  const columns = tableColumns();
  const sorted = columns.find(({title}) => title === state.sort.column) ?? columns[0];
  const sums = rowSums
      .filter(({total}) => total.now || total.before)
      .filter(({row}) => state.byObject || !state.search || state.search.test(row.name))
      .sort((a, b) => state.sort.reversed ? sorted.compare(b, a) : sorted.compare(a, b));
  if (state.selected < 0 && sums.length) state.selected = sums[0].id;
  const [head, body] = Array.from(byId('table').children);
  head.replaceChildren(html('tr', '', ...columns.map((c) => headerCell(c, c === sorted))));
  body.replaceChildren(...sums.slice(0, state.rowLimit).map((sum) => {
    const line = html('tr', '', ...columns.map(({cell}) => cell(sum)));
    line.dataset.id = `${sum.id}`;
    return actOn(line, () => selectRow(sum.id));
  }));
  markSelectedRow();
  byId('more').hidden = sums.length <= state.rowLimit;
  byId('more').textContent = `Show more of ${WHOLE.format(sums.length)} rows`;
  byId('by-function').setAttribute('aria-pressed', `${!state.byObject}`);
  byId('by-object').setAttribute('aria-pressed', `${state.byObject}`);
}

function markSelectedRow() {
  byId('table').querySelector('.selected')?.classList.remove('selected');
  byId('table').querySelector(`[data-id="${state.selected}"]`)?.classList.add('selected');
}

/** @param {number} id */
function selectRow(id) {
  state.selected = id;
  markSelectedRow();
  drawNeighbours();
}

/** @param {number} id */
function selectFunction(id) {
  selectRow(chosenGrouping().ofFunction[id]);
}

/** After a change of metric or grouping. */
function recountRows() {
  rowSums = state.byObject ? sumRows(objects) : functionSums();
  const selected = rowSums[state.selected];
  if (selected && !selected.total.now && !selected.total.before) state.selected = -1;
  drawTable();
  drawNeighbours();
}
