
// The view is the filters and the open finding. It lives in the address, as in #finding=ID&account=ID,
// so that links, reload and Back all work. "in" names the section, for a finding that is partly suppressed.
function readView() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(["finding", "in", ...FIELDS, "text"].map((key) => [key, parameters.get(key)]).filter(([, value]) => value));
}

function addressOf(view) {
  return "#" + new URLSearchParams(Object.entries(view).filter(([, value]) => value));
}

function writeView(view, replace) {
  if (addressOf(view) === addressOf(readView())) return;
  try {
    history[replace ? "replaceState" : "pushState"](null, "", addressOf(view));
  } catch {
    // A sandboxed preview has no history to write to. The page works without it.
  }
}

// locate finds the finding or group that a view names, among the sections given.
function locate(view, sections) {
  for (const section of ["findings", "resolved", "suppressed"].filter((name) => view.finding && (view.in || name) === name)) {
    for (const match of sections[section]) {
      const member = match.group.id === view.finding ? match.members[0] : match.members.find(({ id }) => id === view.finding);
      if (member) return { section, group: match.group, member };
    }
  }
  return null;
}
