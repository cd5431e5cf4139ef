// Views are functions from state to a tree of `h` nodes, and `render` makes the page match.
// Strings only ever become text nodes or attribute values, so no data can turn into markup.

const SVG = "http://www.w3.org/2000/svg";
const PROPERTIES = new Set(["value", "checked", "scrollTop"]);

/** @typedef {{ content: Content, node: Node }} Mounted */
/** @type {WeakMap<Node, Mounted[]>} */
const mounted = new WeakMap();

/**
 * @param {string} selector A tag with its classes, as in "button.primary".
 * @param {Json | null} [props] Attributes, `on...` handlers, `key`, `ref`, and `style` as an object.
 * @param {Child[]} children
 * @returns {VNode}
 */
export function h(selector, props, ...children) {
  const [tag = "", ...classes] = selector.split(".");
  const names = [...classes, props?.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: names || null }, children: flatten(children) };
}

/**
 * @param {Element} parent
 * @param {Child} children
 */
export function render(parent, children) {
  update(parent, flatten([children]));
}

/**
 * @param {Child[]} children
 * @param {Content[]} into
 */
function flatten(children, into = []) {
  for (const child of children) {
    if (Array.isArray(child)) flatten(child, into);
    else if (typeof child === "number") into.push(String(child));
    else if (child && child !== true) into.push(child);
  }
  return into;
}

/** @param {Content} content */
function identity(content) {
  if (typeof content === "string") return "#text";
  if (content instanceof Node) return content;
  const { key, class: names } = content.props;
  return `${content.tag}:${key ?? names?.split(" ")[0] ?? ""}`;
}

/**
 * @param {Element} parent
 * @param {Content[]} contents
 */
function update(parent, contents) {
  /** @type {Map<unknown, Mounted[]>} */
  const spare = new Map();
  for (const old of mounted.get(parent) ?? []) {
    const alike = spare.get(identity(old.content));
    if (alike) alike.push(old);
    else spare.set(identity(old.content), [old]);
  }
  const next = contents.map((content) => ({
    content,
    node: build(parent, content, spare.get(identity(content))?.shift()),
  }));
  // Removing first means that what stays need not move, which would cost it its focus.
  for (const old of [...spare.values()].flat()) {
    if (old.node.parentNode === parent) parent.removeChild(old.node);
  }
  let place = parent.firstChild;
  for (const { node } of next) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
  mounted.set(parent, next);
}

/**
 * @param {Element} parent
 * @param {Content} content
 * @param {Mounted | undefined} old
 * @returns {Node}
 */
function build(parent, content, old) {
  if (content instanceof Node) return content;
  if (old?.content === content) return old.node;
  if (typeof content === "string") {
    if (old) old.node.nodeValue = content;
    return old?.node ?? document.createTextNode(content);
  }
  const inSvg = content.tag === "svg" || parent.namespaceURI === SVG;
  const element = /** @type {HTMLElement} */ (
    old?.node ??
      (inSvg ? document.createElementNS(SVG, content.tag) : document.createElement(content.tag))
  );
  // First, so that a select has the option for its value. A custom element draws its own children.
  if (!content.tag.includes("-")) update(element, content.children);
  const before = /** @type {VNode | undefined} */ (old?.content)?.props ?? {};
  for (const name of Object.keys({ ...before, ...content.props })) {
    const value = content.props[name];
    if (value !== before[name] || PROPERTIES.has(name)) assign(element, name, value);
  }
  if (!old) content.props.ref?.(element);
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {any} value
 */
function assign(element, name, value) {
  if (name === "key" || name === "ref") return;
  if (name.startsWith("on") || PROPERTIES.has(name)) {
    if (Reflect.get(element, name) !== value) Reflect.set(element, name, value ?? null);
  } else if (name === "style") {
    element.style.cssText = "";
    for (const [property, each] of Object.entries(value ?? {})) {
      if (each != null) element.style.setProperty(property, each);
    }
  } else if (value == null || (value === false && !name.startsWith("aria-"))) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
  }
}

/**
 * What the user has typed or chosen in the control that an event came from.
 * @param {Event} event
 */
export function valueFrom(event) {
  return /** @type {HTMLInputElement} */ (event.target).value;
}

/** @param {Event} event */
export function checkedFrom(event) {
  return /** @type {HTMLInputElement} */ (event.target).checked;
}
