
function drawForemost(first) {
  const panel = byID("foremost");
  panel.hidden = !first;
  if (!first) return;
  const { group, member } = first, by = member.changedBy, view = viewOf("findings", member);
  const open = () => {
    writeView(view);
    follow(view);
  };
  panel.replaceChildren(
    el("p", "", "Start with ", viewLink(view, [group.title, group.why].filter(Boolean).join(": "), open), ` (${[member.severity, member.status].filter(Boolean).join(", ")})`),
    el("p", "", ["In " + placeOf(member), member.owner && "Owner: " + member.owner, by && `${by.label}: ${by.text}`].filter(Boolean).join(". ")));
}

const OTHER_SECTIONS = { unchecked: "not fully checked", resolved: "resolved", suppressed: "suppressed", limits: "skipped or not covered in full" };

function drawMatches(sections) {
  const chosen = Object.entries(filtersOf(page.view)), findings = membersOf(sections.findings).length;
  const others = Object.keys(OTHER_SECTIONS).filter((section) => chosen.length && sections[section].length);
  const none = !chosen.length ? "No open finding" : others.length ? "No open finding matches" : "Nothing matches";
  byID("matches").textContent = findings ? `${count(findings, "finding")} in ${count(sections.findings.length, "group")}` : none;
  byID("elsewhere").replaceChildren(...others.map((section) =>
    viewLink(page.view, `${number(membersOf(sections[section]).length)} ${OTHER_SECTIONS[section]}`, () => reveal(byID(section)))));
  byID("chosen").textContent = chosen.length ? `Filtered by ${chosen.map(([field, value]) => `${field} ${field === "account" ? accountLabel(value) : value}`).join(", ")}:` : "";
  for (const element of document.querySelectorAll(".if-filtered")) element.hidden = !chosen.length;
}

function drawTiles(sections) {
  const findings = membersOf(sections.findings);
  const tile = (n, label, className, section, values) => el("li", "", n
    ? Object.assign(viewLink({ ...page.view, ...values }, [el("b", "", number(n)), " " + label], () => {
      if (values) filterBy(values);
      reveal(byID(section));
    }), { className: "tile " + className })
    : el("span", "tile zero", el("b", "", "0"), " " + label));
  byID("tiles").replaceChildren(
    ...SEVERITIES.map((severity) => tile(findings.filter((member) => member.severity === severity).length, severity, severity, "findings", { severity })),
    tile(membersOf(sections.unchecked).length, "not fully checked", "gap", "unchecked"),
    tile(membersOf(sections.resolved).length, "resolved", "clean", "resolved"));
}
