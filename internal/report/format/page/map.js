
const MAP_ROWS = 10;
const MAP_NARROW_REGIONS = 6;

// worstFirst orders accounts or Regions, so that the few seen without scrolling are the ones that matter.
function worstFirst(items, cellsOf) {
  const weigh = (item) => {
    const cells = cellsOf(item);
    const sum = (field) => cells.reduce((total, cell) => total + (cell[field] ?? 0), 0);
    const worst = SEVERITIES.findIndex((severity) => cells.some((cell) => cell.worst === severity));
    return { item, worst: worst < 0 ? SEVERITIES.length : worst, findings: sum("findings"), incomplete: sum("incomplete") };
  };
  return items.map(weigh)
    .sort((a, b) => a.worst - b.worst || b.findings - a.findings || b.incomplete - a.incomplete)
    .map(({ item }) => item);
}

function cellOf(account, region) {
  return Object.hasOwn(account.cells, region) && account.cells[region];
}

function drawCell(account, region, onPick) {
  const cell = cellOf(account, region);
  if (!cell) return el("td");
  const unsure = cell.incomplete ? " unsure" : "";
  let content = el("span", "cell clean", "✓");
  if (cell.findings) {
    const label = `${number(cell.findings)} ${tone(cell.worst)[0].toUpperCase()}${unsure && " ?"}`;
    content = button("cell " + tone(cell.worst) + unsure, label, () => onPick(account.id, region));
  } else if (unsure) {
    content = button("cell gap unsure", "?", () => document.querySelector("#unchecked summary").focus());
  } else {
    content.role = "img";
  }
  if (content.tagName === "BUTTON") content.tabIndex = -1;
  content.title = content.ariaLabel = `${account.label}, ${region || "any Region"}: ` + [
    cell.findings && `${count(cell.findings, "finding")}, worst ${cell.worst}`,
    cell.incomplete && `${number(cell.incomplete)} not fully checked`,
    !cell.findings && !unsure && `no drift detected in ${count(cell.checked, "stack")}`,
  ].filter(Boolean).join("; ");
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

function drawMap(onPick) {
  const rows = worstFirst(accounts.filter((account) => account.id), (account) => Object.values(account.cells));
  if (!rows.length) return;
  const regions = worstFirst([...new Set(rows.flatMap((row) => Object.keys(row.cells)))].sort(),
    (region) => rows.map((row) => cellOf(row, region)).filter(Boolean));
  const panel = document.getElementById("map"), table = panel.querySelector("table"), more = panel.querySelector(".more");
  let all = false;
  function draw() {
    table.replaceChildren(
      el("thead", "", el("tr", "", heading("col", "Account"), regions.map((region) => heading("col", region || "any")))),
      el("tbody", "", (all ? rows : rows.slice(0, MAP_ROWS)).map((row) =>
        el("tr", "", heading("row", row.label), regions.map((region) => drawCell(row, region, onPick))))));
    table.querySelector("button")?.setAttribute("tabindex", "0");
    more.textContent = all ? `Show the worst ${MAP_ROWS}` : `Show all ${count(rows.length, "account")}`;
  }
  more.addEventListener("click", () => {
    all = !all;
    draw();
  });
  table.addEventListener("keydown", moveInMap);
  more.hidden = rows.length <= MAP_ROWS;
  panel.classList.toggle("wide", regions.length > MAP_NARROW_REGIONS);
  panel.hidden = false;
  draw();
}
