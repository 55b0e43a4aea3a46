
const FIELDS = ["severity", "state", "owner", "account", "region", "stackSet"];
const NO_OWNER = "(no owner)";

const filters = document.getElementById("filters");

function valueOf(member, field) {
  return member[field] || (field === "owner" ? NO_OWNER : "");
}

function fillFilters() {
  const members = Object.values(report).flatMap(membersOf);
  for (const field of FIELDS) {
    const present = new Set(members.map((member) => valueOf(member, field)));
    for (const account of accounts) {
      if (field === "account") present.add(account.id);
      if (field === "region") Object.keys(account.checked).forEach((region) => present.add(region));
    }
    const label = (value) => (field === "account" ? accountLabel(value) : value);
    const order = { severity: SEVERITIES, state: ["new", "changed", "known"] }[field] ?? [...present].sort((a, b) => label(a).localeCompare(label(b)));
    const options = order.filter((value) => value && present.has(value)).map((value) => new Option(label(value), value));
    filters.elements[field].append(new Option("All", ""), ...options);
    filters.elements[field].parentNode.hidden = options.every((option) => option.value === NO_OWNER);
  }
}

// showFilters makes the controls say what the view does, even when a link names something that this report lacks.
function showFilters(view) {
  for (const field of FIELDS) {
    const select = filters.elements[field], value = view[field] ?? "";
    if (![...select.options].some((option) => option.value === value)) select.append(new Option(value, value));
    if (value) select.parentNode.hidden = false;
    select.value = value;
  }
  if (filters.elements.text.value !== (view.text ?? "")) filters.elements.text.value = view.text ?? "";
}

function filtersOf(view) {
  return Object.fromEntries([...FIELDS, "text"].filter((field) => view[field]).map((field) => [field, view[field]]));
}

// What was not checked could hide a finding of any severity or state, and a whole account or Region could hide anybody's stack.
function fits(member, field, value) {
  if (valueOf(member, field) === value) return true;
  if (!member.isTarget || member[field] || field === "account") return false;
  return field === "severity" || field === "state" || !member.stack && !member.stackSet;
}

// The text to search is put together at the first search, and not while the page opens.
function textOf(group, member) {
  return member.searched ??= [
    group.id, group.title, group.why, group.kind, group.resourceType, group.label, group.text,
    member.id, placeOf(member), member.stack, member.owner, member.status, member.resource, member.constructPath, member.particulars, member.changedBy?.text,
    ...differencesOf(group, member).flatMap((d) => [d.path, d.expected, d.actual]), ...(member.facts ?? []).map((fact) => fact.text),
  ].join("\n").toLowerCase();
}

// narrow gives, for each section, the groups that have members in the view.
function narrow(view) {
  const chosen = FIELDS.filter((field) => view[field]);
  const words = (view.text ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const inView = (group) => group.members.filter((member) =>
    chosen.every((field) => fits(member, field, view[field])) && words.every((word) => textOf(group, member).includes(word)));
  return Object.fromEntries(Object.entries(report).map(([section, groups]) =>
    [section, groups.map((group) => ({ group, members: inView(group) })).filter(({ members }) => members.length)]));
}
