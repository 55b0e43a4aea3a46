
// The report as the other scripts read it. A section is a list of groups, and a group has members: findings, or targets.
const phrases = data("phrases");
const accounts = data("accounts");
const accountLabels = new Map(accounts.map((account) => [account.id, account.label]));

function listings(name) {
  return data(name).map(({ rows, ...listing }) => ({
    ...listing,
    members: rows.flatMap((row) => {
      const [owner, account, region, stack, particulars, stackSets] = row.map((n) => phrases[n]);
      return stackSets.split("\n").map((stackSet) => ({ owner, account, region, stackSet, stack, particulars, isTarget: true }));
    }),
  }));
}

const report = {
  findings: data("findings"), resolved: data("resolved"), suppressed: data("suppressed"),
  unchecked: listings("unchecked"), limits: listings("limits"),
};

// spell puts a piece of advice together from its numbers in the phrase book.
function spell(numbers) {
  return numbers.map((n) => phrases[n]).join("");
}

function accountLabel(id) {
  return accountLabels.get(id) || id;
}

function placeOf(member) {
  const what = member.stackSet ? "StackSet " + member.stackSet : member.stack && "stack " + member.stack;
  return [accountLabel(member.account), member.region, what].filter(Boolean).join(", ");
}

function differencesOf(group, member) {
  return member.differences ?? group.members[0].differences ?? [];
}

function membersOf(matches) {
  return matches.flatMap((match) => match.members);
}

// worstOf takes the most severe finding and, of those, one that is news.
function worstOf(members) {
  const weight = (member) => 2 * SEVERITIES.indexOf(tone(member.severity)) + (member.state === "known");
  return members.reduce((worst, member) => (weight(member) < weight(worst) ? member : worst));
}
