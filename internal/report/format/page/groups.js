
const accounts = data("accounts");
const accountLabels = new Map(accounts.map((account) => [account.id, account.label]));

let phrases;

// spell puts a piece of advice together from its numbers in the phrase book.
function spell(numbers) {
  phrases ??= data("phrases");
  return numbers.map((n) => phrases[n]).join("");
}

function accountLabel(id) {
  return accountLabels.get(id) || id;
}

// drawGroup draws the line that is always seen. The rest waits until it is opened.
function drawGroup(group, members, isOpenFinding) {
  const some = members.length < group.count ? `${number(members.length)} of ` : "";
  const size = group.count > 1 ? some + count(group.count, "finding") : "";
  const card = el("details", isOpenFinding ? "card " + tone(group.severity) : "card", el("summary", "",
    isOpenFinding && el("span", "badge", group.severity),
    el("span", "what",
      el("span", "", el("strong", "", group.title), group.why && ": " + group.why),
      el("span", "muted", group.where)),
    el("span", group.state && group.state !== "known" ? "status news" : "status", [group.status, size].filter(Boolean).join(" · "))));
  card.addEventListener("toggle", () => card.append(drawBody(group, members)), { once: true });
  return card;
}

function drawBody(group, members) {
  return el("div", "body",
    group.differences.map(drawDifference),
    group.moreDifferences && el("p", "muted", `The JSON report has ${count(group.moreDifferences, "more difference")}.`),
    drawFacts(group),
    group.advice && drawSteps(group),
    group.count > 1 && [el("h3", "", "Where"), paged(el("div"), members, 10, drawMember)]);
}

function drawFacts(group) {
  const lead = group.members[0];
  const facts = [...group.facts];
  if (group.count === 1) {
    facts.push({ label: "Resource", text: lead.resource }, { label: "Stack", text: lead.stack, link: group.link });
  }
  facts.push({ label: "Id", text: group.count === 1 ? `${lead.id} in group ${group.id}` : group.id });
  return el("dl", "", facts.filter((fact) => fact.text).flatMap((fact) => [
    el("dt", "", fact.label),
    el("dd", "", fact.text, " ", link(fact.link, "Open in the console")),
  ]));
}

function drawSteps(group) {
  const scope = `The commands are for ${placeOf(group.members[0])}. The JSON report has those for the other findings.`;
  return [
    el("h3", "", "Next steps"),
    group.count > 1 && el("p", "step muted", scope),
    ...group.advice.map((step) => el("div", "step",
      el("p", "", el("strong", "", step.action + ": "), spell(step.text)),
      (step.commands ?? []).map(spell).map(drawCommand))),
  ];
}

function drawCommand(command) {
  const text = el("pre", "", command);
  const copy = button("", "Copy", async () => {
    try {
      await navigator.clipboard.writeText(command);
      copy.textContent = "Copied";
    } catch {
      // Browsers withhold the clipboard from some local files; a selection can still be copied by hand.
      getSelection().selectAllChildren(text);
      copy.textContent = "Selected";
    }
  });
  return el("div", "command", text, copy);
}

function placeOf(member) {
  return [accountLabel(member.account), member.region, member.stackSet || member.stack].filter(Boolean).join(", ");
}

function drawMember(member) {
  const by = member.changedBy;
  return el("div", "place",
    link(member.link, placeOf(member)) ?? placeOf(member),
    el("span", "muted", [member.status, member.resource, member.id].filter(Boolean).join(" · ")),
    by && el("span", "muted", `${by.label} ${by.text} `, link(by.link, "Open the event")));
}
