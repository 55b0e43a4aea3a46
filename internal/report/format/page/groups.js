
const MEMBERS_PER_PAGE = 10;
const TARGETS_PER_PAGE = 100;

// drawCard draws the line that is always seen. The rest waits until it is opened.
function drawCard(className, group, summary, drawBody, onToggle) {
  const card = el("details", "card " + className, el("summary", "", summary));
  const fill = () => card.children.length === 1 && card.append(drawBody());
  card.open = page.printing || page.opened.has(group);
  if (card.open) fill();
  card.addEventListener("toggle", () => card.open && fill());
  // Unlike toggle, a click is always the reader's doing.
  card.firstChild.addEventListener("click", () => {
    if (card.open) page.opened.delete(group);
    else page.opened.set(group, null);
    onToggle?.(!card.open);
  });
  return card;
}

function whereOf(members) {
  const more = members.length - 2;
  return members.slice(0, 2).map(placeOf).join("; ") + (more > 0 ? ` and ${number(more)} more` : "");
}

function drawGroup(section, { group, members }) {
  const whole = members.length === group.members.length, { severity } = worstOf(members);
  const size = group.members.length > 1 && (whole ? "" : `${number(members.length)} of `) + count(group.members.length, "finding");
  const status = whole ? group.status : [...new Set(members.map((member) => member.state))].join(", ");
  const shown = () => (members.includes(page.opened.get(group)) ? page.opened.get(group) : worstOf(members));
  const card = drawCard(section === "findings" ? tone(severity) : "", group, [
    el("span", "badge " + (severity ? tone(severity) : ""), severity || "unrated"),
    el("span", "what",
      el("span", "", el("strong", "", group.title), group.why && ": " + group.why),
      el("span", "muted", whole ? group.where : whereOf(members))),
    el("span", members.some(({ state }) => state && state !== "known") ? "status news" : "status", [status, size].filter(Boolean).join(" · ")),
  ], () => drawBody(section, group, members, shown()), (opened) => (opened ? noteOpened(section, shown()) : noteClosed(group)));
  page.cards.set(group, card);
  return card;
}

// drawBody shows one finding of a group, with its own values and commands, and lets the reader pick another.
function drawBody(section, group, members, shown) {
  const particulars = el("div", "particulars"), choices = el("div", "choices");
  function show(member) {
    shown = member;
    particulars.replaceChildren(...drawParticulars(section, group, member, members.length));
    for (const choice of choices.querySelectorAll(".place > a")) choice.ariaCurrent = String(choice.dataset.id === member.id);
  }
  const drawChoice = (member) => {
    const choice = viewLink(viewOf(section, member), placeOf(member), () => {
      page.opened.set(group, member);
      noteOpened(section, member);
      show(member);
    });
    choice.dataset.id = member.id;
    choice.ariaCurrent = String(member === shown);
    return el("div", "place", choice, el("span", "muted", [member.status, member.resource, member.id].filter(Boolean).join(" · ")));
  };
  if (members.length > 1) paged(choices, members, MEMBERS_PER_PAGE, drawChoice, members.indexOf(shown));
  show(shown);
  return el("div", "body", members.length > 1 && [el("h3", "", "Where (choose one to see its values and commands)"), choices], particulars);
}

function drawParticulars(section, group, member, inView) {
  return [
    group.members.length > 1 && el("p", "shown", "Shown: ", el("strong", "", placeOf(member))),
    ...differencesOf(group, member).map((difference) => drawDifference(difference, member.cut)),
    member.moreDifferences && el("p", "muted", `The JSON report has ${count(member.moreDifferences, "more difference")}.`),
    drawFacts(section, group, member),
    member.advice && el("h3", "", "Next steps"),
    ...(member.advice ?? []).map((step) => drawStep(step.action, spell(step.text), (step.commands ?? []).map(spell))),
    // It would also accept findings that the filters hide.
    group.ignoreAll && inView === group.members.length && drawStep("ignore all", `Accept all ${count(inView, "finding")} of this group.`, [group.ignoreAll]),
  ].filter(Boolean);
}

function drawFacts(section, group, member) {
  const facts = member.facts ?? [];
  const construct = facts.some((fact) => fact.text.startsWith(member.constructPath + ",")) ? "" : member.constructPath;
  const rows = [
    ...facts, member.changedBy ?? {}, { label: "Construct", text: construct }, { label: "Resource", text: member.resource },
    { label: "Stack", text: member.stack, link: member.link }, { label: "Owner", text: member.owner },
  ].filter((fact) => fact.text).flatMap((fact) => [el("dt", "", fact.label), el("dd", "", fact.text, " ", link(fact.link, "Open in the console"))]);
  const address = Object.assign(el("a", "", member.id), { href: addressOf({ finding: member.id, in: viewOf(section, member).in }) });
  return el("dl", "", rows, el("dt", "", "Id"), el("dd", "id", address, " in group " + group.id));
}

function drawStep(action, text, commands) {
  return el("div", "step", el("p", "", el("strong", "", action + ": "), text), commands.map(drawCommand));
}

function drawCommand(command) {
  const text = el("pre", "", command);
  let reset;
  const copy = button("", "Copy", async () => {
    try {
      await navigator.clipboard.writeText(command);
      copy.textContent = "Copied";
    } catch {
      // Browsers withhold the clipboard from some local files; a selection can still be copied by hand.
      getSelection().selectAllChildren(text);
      copy.textContent = "Selected";
    }
    clearTimeout(reset);
    reset = setTimeout(() => (copy.textContent = "Copy"), 1500);
  });
  return el("div", "command", text, copy);
}

function drawListing(section, { group, members }) {
  const whole = members.length === group.members.length;
  const drawTarget = (target) => el("div", "place",
    placeOf(target), target.stackSet && target.stack && ", " + target.stack, target.particulars && el("span", "muted", target.particulars));
  return drawCard(section === "unchecked" ? "gap" : "", group, [
    el("span", "what", el("span", "", el("strong", "", group.label + ":"), " " + group.text), el("span", "muted", whole ? group.where : whereOf(members))),
    !whole && el("span", "status", `${number(members.length)} of ${number(group.members.length)}`),
  ], () => el("div", "body", paged(el("div"), members, TARGETS_PER_PAGE, drawTarget)));
}
