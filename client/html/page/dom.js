// Text reaches the document only as text nodes and attribute values, never as markup.

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function html(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function svg(tag, attributes, text = '') {
  const element = document.createElementNS(byId('timeline').namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.textContent = text;
  return element;
}

/**
 * Makes an element that is not a button answer to the mouse and to Enter.
 * @param {HTMLElement} element
 * @param {() => void} action
 */
function actOn(element, action) {
  element.tabIndex = 0;
  element.onclick = action;
  element.onkeydown = (event) => {
    if (event.key === 'Enter') action();
  };
  return element;
}

/**
 * @param {string} color
 * @param {string} label
 */
function legendEntry(color, label) {
  return html('li', '', swatch(color), label);
}

/** @param {string} color */
function swatch(color) {
  const element = html('span', 'swatch');
  element.style.background = color;
  return element;
}

/**
 * @param {MouseEvent} event
 * @param {string[]} lines
 */
function showTooltip(event, lines) {
  const tooltip = byId('tooltip');
  tooltip.replaceChildren(...lines.filter(Boolean).map((line) => html('div', '', line)));
  tooltip.hidden = false;
  tooltip.style.left = '0';
  const {width, height} = tooltip.getBoundingClientRect();
  const below = event.clientY + 18;
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - width - 20))}px`;
  tooltip.style.top = `${below + height < innerHeight ? below : event.clientY - height - 10}px`;
}

function hideTooltip() {
  byId('tooltip').hidden = true;
}
