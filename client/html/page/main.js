// Connects the controls, and draws the page.

/**
 * A name pasted whole, such as `f(int*)`, is found as it stands as well as read as a pattern.
 * @param {string} text
 */
function parseSearch(text) {
  if (!text) return null;
  const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  try {
    return new RegExp(`${new RegExp(text).source}|${literal}`, 'i');
  } catch {
    return new RegExp(literal, 'i');
  }
}

function resetZoom() {
  state.zoom = [];
  drawFlame();
}

/** @param {boolean} byObject */
function chooseGrouping(byObject) {
  Object.assign(state, {byObject, selected: -1});
  recountRows();
}

function connectControls() {
  const search = /** @type {HTMLInputElement} */ (byId('search'));
  search.oninput = () => {
    state.search = parseSearch(search.value);
    markMatches();
    drawTable();
  };
  byId('flame').onclick = zoomToFrame;
  byId('flame').onmousemove = describeFrame;
  byId('flame').onmouseleave = hideTooltip;
  byId('reset').onclick = resetZoom;
  byId('invert').onclick = () => {
    state.inverted = !state.inverted;
    resetZoom();
  };
  byId('by-function').onclick = () => chooseGrouping(false);
  byId('by-object').onclick = () => chooseGrouping(true);
  byId('more').onclick = () => {
    state.rowLimit += 500;
    drawTable();
  };
  document.onkeydown = (event) => {
    if (event.target === search) return;
    if (event.key === 'Escape') resetZoom();
    if (event.key !== '/') return;
    event.preventDefault();
    search.focus();
  };
}

drawTitle();
byId('metrics').append(...data.metrics.map(metricButton));
connectControls();
chooseMetric(state.metric);
setUpTimeline();
