
const GROUPS_PER_PAGE = 50;

const page = {
  view: {},
  // opened maps each open group to the member that the reader chose, if any. cards maps a group to its element.
  opened: new Map(), cards: new Map(),
  printing: false, typing: false,
};

const byID = (id) => document.getElementById(id);

function viewOf(section, member) {
  return { finding: member.id, in: section === "findings" ? "" : section, ...filtersOf(page.view) };
}

function noteOpened(section, member) {
  page.typing = false;
  writeView(page.view = viewOf(section, member));
}

function noteClosed(group) {
  if (locate(page.view, narrow({}))?.group === group) writeView(page.view = filtersOf(page.view));
}

function filterBy(values, replace) {
  const view = { ...page.view, ...values }, sections = narrow(view);
  // The address never names a finding that its filters hide.
  writeView(page.view = locate(view, sections) ? view : filtersOf(view), replace);
  page.typing = false;
  draw(sections);
}

// follow makes the page what an address says.
function follow(view, isFirst) {
  let sections = narrow(view), found = locate(view, sections);
  const hidden = !found && locate(view, narrow({}));
  if (hidden) {
    writeView(view = { finding: view.finding, in: view.in }, true);
    [sections, found] = [narrow(view), hidden];
  }
  byID("missing").hidden = !view.finding || Boolean(found);
  byID("missing").textContent = `This report has no finding ${view.finding}. It may belong to another sweep or another team.`;
  Object.assign(page, { view, typing: false, opened: new Map(found ? [[found.group, found.member]] : []) });
  const first = !view.finding && (isFirst || !location.hash) && foremost(sections);
  if (first) page.opened.set(first.group, first.member);
  draw(sections, found?.group);
  if (found) reveal(page.cards.get(found.group));
}

function reveal(element) {
  element.scrollIntoView();
  element.querySelector("summary")?.focus({ preventScroll: true });
}

function foremost(sections) {
  if (!sections.findings.length) return null;
  const member = worstOf(membersOf(sections.findings));
  return { member, group: sections.findings.find(({ members }) => members.includes(member)).group };
}

function draw(sections = narrow(page.view), mustShow) {
  showFilters(page.view);
  page.cards.clear();
  for (const [section, matches] of Object.entries(sections)) {
    const drawOne = section === "unchecked" || section === "limits" ? drawListing : drawGroup;
    byID(section).hidden = !matches.length;
    paged(byID(section).querySelector(".groups"), matches, GROUPS_PER_PAGE, (match) => drawOne(section, match), matches.findIndex(({ group }) => group === mustShow));
  }
  drawForemost(foremost(sections));
  drawMatches(sections);
  drawTiles(sections);
  drawMap(sections);
}

function listen() {
  filters.addEventListener("input", ({ target }) => {
    // A search is one step back, however many keys it took.
    const typed = target.name === "text";
    filterBy({ [target.name]: target.value }, typed && page.typing);
    page.typing = typed;
  });
  filters.addEventListener("submit", (event) => event.preventDefault());
  byID("clear").addEventListener("click", () => {
    filterBy(Object.fromEntries([...FIELDS, "text"].map((field) => [field, ""])));
    filters.elements.text.focus();
  });
  document.querySelector(".skip")?.addEventListener("click", (event) => {
    event.preventDefault();
    reveal(byID("findings"));
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.closest("input, select")) return;
    event.preventDefault();
    filters.elements.text.focus();
  });
  addEventListener("popstate", () => follow(readView()));
  // A browser may put old values back in the controls after the script has run.
  addEventListener("pageshow", () => showFilters(page.view));
  for (const event of ["beforeprint", "afterprint"]) {
    addEventListener(event, () => {
      page.printing = event === "beforeprint";
      draw();
    });
  }
}

fillFilters();
listen();
follow(readView(), true);
