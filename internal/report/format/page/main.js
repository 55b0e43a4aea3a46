
const FIELDS = ["severity", "state", "account", "region", "stackSet"];
const GROUPS_PER_PAGE = 50;

const groups = data("findings");
const filters = document.getElementById("filters");

function fillFilters() {
  const members = groups.flatMap((group) => group.members);
  for (const field of FIELDS) {
    const present = new Set(members.map((member) => member[field]));
    const order = { severity: SEVERITIES, state: ["new", "changed", "known"] }[field] ?? [...present].sort();
    const options = order.filter((value) => value && present.has(value))
      .map((value) => new Option(field === "account" ? accountLabel(value) : value, value));
    filters.elements[field].append(new Option("All", ""), ...options);
    filters.elements[field].parentNode.hidden = !options.length;
  }
}

// The text to search is put together at the first search, and not while the page opens.
function groupText(group) {
  return group.text ??= [
    group.id, group.title, group.why, group.kind, group.resourceType, group.status,
    ...group.differences.flatMap((d) => [d.path, d.expected, d.actual]), ...group.facts.map((fact) => fact.text),
  ].join("\n").toLowerCase();
}

function memberText(member) {
  return member.text ??= [member.id, placeOf(member), member.stack, member.resource, member.changedBy?.text].join("\n").toLowerCase();
}

function showFindings() {
  const chosen = FIELDS.map((field) => [field, filters.elements[field].value]).filter(([, value]) => value);
  const words = filters.elements.text.value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = groups.map((group) => {
    const missing = words.filter((word) => !groupText(group).includes(word));
    const members = group.members.filter((member) =>
      chosen.every(([field, value]) => member[field] === value) && missing.every((word) => memberText(member).includes(word)));
    return { group, members };
  }).filter(({ members }) => members.length);

  const findings = matches.reduce((total, { members }) => total + members.length, 0);
  document.getElementById("matches").textContent =
    findings ? `${count(findings, "finding")} in ${count(matches.length, "group")}` : "No finding matches";
  document.getElementById("clear").hidden = !chosen.length && !words.length;
  paged(document.querySelector("#findings .groups"), matches, GROUPS_PER_PAGE, ({ group, members }) => drawGroup(group, members, true));
}

function filterBy(values) {
  filters.reset();
  for (const [field, value] of Object.entries(values)) filters.elements[field].value = value;
  showFindings();
}

function listen() {
  filters.addEventListener("input", showFindings);
  filters.addEventListener("submit", (event) => event.preventDefault());
  document.getElementById("clear").addEventListener("click", () => {
    filterBy({});
    filters.elements.text.focus();
  });
  for (const tile of document.querySelectorAll("[data-severity]")) {
    tile.addEventListener("click", () => filterBy({ severity: tile.dataset.severity }));
  }
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.closest("input, select")) return;
    event.preventDefault();
    filters.elements.text.focus();
  });
}

fillFilters();
showFindings();
listen();
drawMap((account, region) => {
  filterBy({ account, region });
  document.getElementById("findings").scrollIntoView();
  document.querySelector("#findings summary")?.focus({ preventScroll: true });
});
for (const name of ["resolved", "suppressed"]) {
  const list = document.querySelector(`#${name} .groups`);
  if (list) paged(list, data(name), 10, (group) => drawGroup(group, group.members, false));
}
document.querySelector("#findings details")?.setAttribute("open", "");
