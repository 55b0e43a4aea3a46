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

// paged draws a list a page at a time, which keeps a report of any size quick to open.
function paged(parent, items, size, draw) {
  let shown = 0;
  const more = button("more", "", () => {
    const first = showPage();
    (first.querySelector("summary, a") ?? more).focus();
  });
  function showPage() {
    const page = items.slice(shown, shown + size).map(draw);
    shown += page.length;
    more.before(...page);
    more.hidden = shown === items.length;
    more.textContent = `Show more (${number(items.length - shown)} left)`;
    return page[0];
  }
  parent.replaceChildren(more);
  showPage();
  return parent;
}
