"use strict";

const SEVERITIES = ["critical", "high", "medium", "low"];

// el builds an element. Strings become text nodes, so no value is ever read as markup.
function el(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.flat().filter(Boolean));
  return element;
}

function button(className, label, onClick) {
  const element = el("button", className, label);
  element.type = "button";
  element.addEventListener("click", onClick);
  return element;
}

function link(address, label) {
  if (!address?.startsWith("https://")) return null;
  return Object.assign(el("a", "", label), { href: address, target: "_blank", rel: "noopener noreferrer" });
}

function data(name) {
  return JSON.parse(document.getElementById(name + "-data").textContent);
}

function number(n) {
  return String(n).replace(/\B(?=(\d{3})+$)/g, ",");
}

function count(n, noun) {
  return number(n) + " " + noun + (n === 1 ? "" : "s");
}

function tone(severity) {
  return SEVERITIES.includes(severity) ? severity : "low";
}

// viewLink is a link within the page. A plain click acts at once, and its address serves a new tab or a colleague.
function viewLink(view, label, onClick) {
  const element = Object.assign(el("a", "", label), { href: addressOf(view) });
  element.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    onClick();
  });
  return element;
}

// More than this in one list would hang the print dialog.
const MOST_PRINTED = 2000;

// paged draws a list a page at a time, which keeps a report of any size quick to open. It begins with enough to reach one item.
function paged(parent, items, size, draw, reach = 0) {
  let shown = 0;
  const more = button("more", "", () => (showNext(size).querySelector("summary, a") ?? more).focus());
  function showNext(many) {
    const drawn = items.slice(shown, shown + many).map(draw);
    shown += drawn.length;
    more.before(...drawn);
    more.hidden = shown === items.length;
    more.textContent = `Show more (${number(items.length - shown)} left)`;
    return drawn[0];
  }
  parent.replaceChildren(more);
  showNext(page.printing ? MOST_PRINTED : Math.max(size, reach + 1));
  if (page.printing && !more.hidden) {
    more.replaceWith(el("p", "warning", `${number(items.length - shown)} more are not printed. Filter the page, or use the JSON report.`));
  }
  return parent;
}
