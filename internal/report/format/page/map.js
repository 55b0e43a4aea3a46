
const MAP_ROWS = 10;
const MAP_NARROW_REGIONS = 6;

const map = { panel: document.getElementById("map"), all: false };

// worstFirst orders accounts or Regions, so that the few seen without scrolling are the ones that matter.
function worstFirst(items, cellsOf) {
  const weigh = (item) => {
    const cells = cellsOf(item), findings = cells.flatMap((cell) => cell.findings);
    const worst = findings.length ? SEVERITIES.indexOf(tone(worstOf(findings).severity)) : SEVERITIES.length;
    return { item, worst, findings: findings.length, incomplete: cells.reduce((total, cell) => total + cell.incomplete, 0) };
  };
  return items.map(weigh)
    .sort((a, b) => a.worst - b.worst || b.findings - a.findings || b.incomplete - a.incomplete)
    .map(({ item }) => item);
}

// mapRows sums up what is in view for each account and Region. A tick speaks for the whole of one, so any other filter takes the ticks away.
function mapRows(sections) {
  const { account: onlyAccount, region: onlyRegion, ...others } = filtersOf(page.view);
  const rows = new Map(accounts.map((account) => [account.id, { ...account, cells: new Map() }]));
  const cellAt = ({ account, region }) => {
    const { cells } = rows.get(account);
    if (!cells.has(region)) cells.set(region, { findings: [], incomplete: 0 });
    return cells.get(region);
  };
  for (const { id, checked } of Object.keys(others).length ? [] : accounts) {
    for (const [region, stacks] of Object.entries(checked)) {
      if ((onlyAccount ?? id) === id && (onlyRegion ?? region) === region) cellAt({ account: id, region }).checked = stacks;
    }
  }
  for (const finding of membersOf(sections.findings)) cellAt(finding).findings.push(finding);
  for (const target of membersOf(sections.unchecked)) cellAt(target).incomplete++;
  return worstFirst([...rows.values()].filter((row) => row.id && row.cells.size), (row) => [...row.cells.values()]);
}

function drawCell(account, region) {
  const cell = account.cells.get(region);
  if (!cell) return el("td");
  const unsure = cell.incomplete ? " unsure" : "", findings = cell.findings.length;
  const pick = (section) => () => {
    filterBy({ account: account.id, region });
    reveal(byID(section));
  };
  let content = el("span", "cell clean", "✓"), words = `no drift detected in ${count(cell.checked ?? 0, "stack")}`;
  if (findings) {
    const worst = tone(worstOf(cell.findings).severity), asBad = cell.findings.filter(({ severity }) => tone(severity) === worst).length;
    const lesser = findings > asBad ? number(findings - asBad) : "";
    content = button("cell " + worst + unsure, `${number(asBad)} ${worst[0].toUpperCase()}${lesser && " +" + lesser}${unsure && " ?"}`, pick("findings"));
    words = `${number(asBad)} ${worst}${lesser && ` and ${lesser} less severe`}`;
  } else if (unsure) {
    [content, words] = [button("cell gap unsure", "?", pick("unchecked")), ""];
  } else {
    content.role = "img";
  }
  if (content.tagName === "BUTTON") content.tabIndex = -1;
  content.title = content.ariaLabel = `${account.label}, ${region || "any Region"}: ` +
    [words, unsure && `${number(cell.incomplete)} not fully checked`].filter(Boolean).join("; ");
  return el("td", "", content);
}

function heading(scope, text) {
  return Object.assign(el("th", "", el("span", "", text)), { scope, title: text });
}

// The map is one stop for the Tab key, however many accounts it has. Arrows move within it.
function moveInMap(event) {
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (!step || event.target.tagName !== "BUTTON") return;
  let stops = [...event.currentTarget.querySelectorAll("button")];
  if (event.key === "ArrowUp" || event.key === "ArrowDown") {
    stops = stops.filter((stop) => stop.parentNode.cellIndex === event.target.parentNode.cellIndex);
  }
  const next = stops[stops.indexOf(event.target) + step];
  event.preventDefault();
  if (!next) return;
  event.currentTarget.querySelector("[tabindex='0']").tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
}

function drawMap(sections) {
  const rows = mapRows(sections), table = map.panel.querySelector("table"), more = map.panel.querySelector(".more");
  const regions = worstFirst([...new Set(rows.flatMap((row) => [...row.cells.keys()]))].sort(),
    (region) => rows.map((row) => row.cells.get(region)).filter(Boolean));
  table.replaceChildren(
    el("thead", "", el("tr", "", heading("col", "Account"), regions.map((region) => heading("col", region || "any")))),
    el("tbody", "", (map.all || page.printing ? rows : rows.slice(0, MAP_ROWS)).map((row) =>
      el("tr", "", heading("row", row.label), regions.map((region) => drawCell(row, region))))));
  table.querySelector("button")?.setAttribute("tabindex", "0");
  table.onkeydown = moveInMap;
  more.textContent = map.all ? `Show the worst ${MAP_ROWS}` : `Show all ${count(rows.length, "account")}`;
  more.onclick = () => {
    map.all = !map.all;
    drawMap(sections);
  };
  more.hidden = rows.length <= MAP_ROWS;
  map.panel.classList.toggle("wide", regions.length > MAP_NARROW_REGIONS);
  map.panel.hidden = !rows.length;
}
