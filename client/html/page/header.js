// The page's header: what was recorded, the metric buttons and the warnings.

function drawTitle() {
  const {command, startNs, durationNs, event, freq, heap} = data.source;
  const old = data.baseline?.command ?? command;
  const title = (isDiff ? 'Change: ' : '') + (old === command ? '' : `${old} → `) +
      (command || 'profile');
  document.title = `${title} · profd`;
  byId('command').textContent = byId('command').title = title;
  const when = /** @type {const} */ ({dateStyle: 'medium', timeStyle: 'short'});
  const facts = [
    startNs ? new Date(startNs / 1e6).toLocaleString(undefined, when) : '',
    durationNs ? formatValue(durationNs, 'nanoseconds') : '',
    event && freq ? `${event} at ${freq} Hz` : event,
    heap && `heap ${heap}`,
    ...data.source.facts ?? [],
  ];
  byId('facts').replaceChildren(...facts.filter(Boolean).map((fact) => html('li', '', fact)));
}

/** @param {Metric} metric */
function metricButton(metric) {
  const total = totalOf(metric);
  const totalText = metric.unit === 'share' ? 'shares only' : formatValue(total.now, metric.unit);
  const figure = isDiff ? html('strong', trendOf(total), formatChange(total, metric.unit)) :
                          html('strong', '', totalText);
  const note = isDiff ? `${formatGrowth(total)} · ${metric.accuracy}` : metric.accuracy;
  const title = metric.sumsPeaks ? 'Sum of peaks' : metric.title;
  const button =
      html('button', '', html('span', '', title), figure, html('small', metric.accuracy, note));
  if (metric.largestPeak !== undefined && !isDiff) {
    button.append(html('small', '', `largest ${formatValue(metric.largestPeak, metric.unit)}`));
  }
  if (metric.complete !== undefined && metric.complete < 1 && !isDiff) {
    const percent = Math.min(100 * metric.complete, 99.9).toFixed(1);
    button.append(html('small', '', `${percent}% complete stacks`));
  }
  button.title = metric.name;
  button.onclick = () => chooseMetric(metric);
  return button;
}

/**
 * @param {Source | null} source
 * @param {string} prefix
 */
function warningItems(source, prefix) {
  return (source?.warnings ?? [])
      .filter(({metrics}) => metrics.length === 0 || metrics.includes(state.metric.name))
      .map(({text}) => html('li', '', prefix + text));
}

/** @param {Metric} metric */
function chooseMetric(metric) {
  state.metric = metric;
  Array.from(byId('metrics').children).forEach(
      (button, i) => button.setAttribute('aria-pressed', `${data.metrics[i] === metric}`));
  byId('warnings').replaceChildren(
      ...warningItems(data.baseline, 'Old: '), ...warningItems(data.source, isDiff ? 'New: ' : ''));
  drawLegend();
  drawFlame();
  recountRows();
}
