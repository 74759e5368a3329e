// Numbers, names and colours as the reader sees them.

/** @type {Map<string, {step: number, names: string[]}>} */
const UNIT_SCALES = new Map([
  ['nanoseconds', {step: 1000, names: ['ns', 'µs', 'ms', 's']}],
  ['bytes', {step: 1024, names: ['B', 'KiB', 'MiB', 'GiB', 'TiB']}],
]);
const WHOLE = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});

/** @param {number} value */
function formatValue(value, unit = state.metric.unit) {
  if (unit === 'share') return formatShare(value, 1);
  const scale = UNIT_SCALES.get(unit);
  if (!scale || value === 0) return WHOLE.format(value);
  let power = 0;
  for (; Math.abs(value) >= scale.step && power < scale.names.length - 1; ++power) {
    value /= scale.step;
  }
  const digits = Math.abs(value) >= 100 || power === 0 ? WHOLE.format(value) : value.toPrecision(3);
  return `${digits} ${scale.names[power]}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole) {
  return `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;
}

/** @param {Amount} amount */
function formatChange({now, before}, unit = state.metric.unit) {
  return (now > before ? '+' : '') + formatValue(now - before, unit);
}

/**
 * @param {Amount} amount
 * @return {'grew' | 'shrank' | 'noise'}
 */
function trendOf({now, before, noise}) {
  if (Math.abs(now - before) <= noise) return 'noise';
  return now > before ? 'grew' : 'shrank';
}

/** @param {Amount} amount */
function formatGrowth(amount) {
  const {now, before} = amount;
  if (now === before) return 'same';
  if (trendOf(amount) === 'noise') return 'noise';
  return before ? `${now > before ? '+' : ''}${WHOLE.format(100 * (now / before - 1))}%` : 'new';
}

/** @param {Amount} amount */
function describeAmount(amount) {
  const now = formatValue(amount.now);
  if (!isDiff) return `${now} (${formatShare(amount.now, totalOf(state.metric).now)})`;
  return `${formatValue(amount.before)} → ${now} (${formatGrowth(amount)})`;
}

/**
 * A value with its share of the whole as a bar, or in a diff its change.
 * @param {string} tag
 * @param {Amount} amount
 * @param {number} whole
 */
function amountCell(tag, amount, whole) {
  if (!isDiff) return shareCell(tag, amount.now, whole, state.metric.unit);
  const cell = html(
      tag, `number ${trendOf(amount)}`, formatChange(amount),
      html('small', '', formatGrowth(amount)));
  cell.title = describeAmount(amount);
  return cell;
}

/**
 * @param {string} tag
 * @param {number} value
 * @param {number} whole
 * @param {string} unit
 */
function shareCell(tag, value, whole, unit) {
  const share = formatShare(value, whole);
  const cell = html(tag, 'number share', formatValue(value, unit), html('small', '', share));
  cell.style.setProperty('--part', share);
  if (unit !== 'share') cell.title = `${WHOLE.format(value)} ${unit}`;
  return cell;
}

/** @param {string} path */
function baseName(path) {
  return path.slice(path.lastIndexOf('/') + 1);
}

const PROGRAM_HUE = 26;
const GROUP_HUE = 335;
const LIBRARY_HUES = [205, 150, 255, 55, 180, 290, 95];

/**
 * @param {number} object
 * @param {number} shade From 0 to 1.
 */
function objectColor(object, shade = 0.5) {
  const color = (/** @type {number} */ hue, /** @type {number} */ saturation) =>
      `hsl(${hue + 12 * (shade - 0.5)} ${saturation}% ${74 + 7 * shade}%)`;
  const path = objects.rows[object].object;
  if (object === 0) return color(PROGRAM_HUE, 96);
  if (path === '' || path === '<profd>') return color(220, 14);
  if (path.startsWith('<')) return color(GROUP_HUE, 75);
  return color(LIBRARY_HUES[(object - 1) % LIBRARY_HUES.length], 58);
}

/** @param {number} id */
function functionColor(id) {
  return objectColor(objects.ofFunction[id], id * 0.618 % 1);
}

/** @param {Amount} amount */
function changeColor(amount) {
  const trend = trendOf(amount);
  if (trend === 'noise') return 'hsl(220 14% 86%)';
  const strength = Math.abs(amount.now - amount.before) / Math.max(amount.now, amount.before);
  return `hsl(${trend === 'grew' ? 2 : 210} 88% ${90 - 22 * Math.min(1, strength)}%)`;
}

/**
 * @param {string} tag
 * @param {string} color
 * @param {Row} row
 */
function nameCell(tag, color, row) {
  const cell = html(tag, 'name', swatch(color), row.name);
  cell.title = row.name;
  return cell;
}
