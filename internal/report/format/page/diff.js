
// Words are compared whole, so 20 to 120 marks both numbers and not a lone 1.
function tokens(text) {
  return text.match(/[\p{L}\p{N}]+(?:[._/-][\p{L}\p{N}]+)*|[^]/gu) ?? [];
}

// shared finds the positions in each list of a longest common subsequence.
function shared(a, b) {
  const width = b.length + 1;
  const longest = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const at = i * width + j;
      longest[at] = a[i] === b[j] ? longest[at + width + 1] + 1 : Math.max(longest[at + width], longest[at + 1]);
    }
  }
  const inA = new Set(), inB = new Set();
  for (let i = 0, j = 0; i < a.length && j < b.length;) {
    if (a[i] === b[j]) {
      inA.add(i++);
      inB.add(j++);
    } else if (longest[(i + 1) * width + j] >= longest[i * width + j + 1]) {
      i++;
    } else {
      j++;
    }
  }
  return [inA, inB];
}

const CUT = "…";
// In JSON, a cut is an item or a member of its own.
const CUTS = /("… \d+ unchanged"|"…":"…"|…)/;

// marked highlights the words that are not shared. Where a part runs into a cut, the two sides stop at different places,
// so what follows the last shared word is no evidence of a change, unless there is no other.
function marked(words, unchanged, endsInDoubt) {
  const runs = [];
  words.forEach((word, i) => {
    const changed = !unchanged.has(i);
    if (runs.at(-1)?.changed === changed) runs.at(-1).text += word;
    else runs.push({ changed, text: word });
  });
  if (endsInDoubt && runs.length) runs.at(-1).changed = false;
  return runs.map((run) => (run.changed ? el("mark", "", run.text) : run.text));
}

function compare(expectedText, actualText, runsIntoCut) {
  const sides = [tokens(expectedText), tokens(actualText)], same = shared(...sides);
  const changesEarlier = same.some((positions) => Math.max(-1, ...positions) >= positions.size);
  return sides.map((words, i) => marked(words, same[i], runsIntoCut && changesEarlier));
}

// drawDifference compares a long document part by part. Its sides were cut at the same places.
function drawDifference(difference, mayBeCut) {
  const { expected, actual } = difference, isCut = mayBeCut && (expected + actual).includes(CUT);
  // The parts are at the even positions, and the cuts between them.
  let parts = [expected.split(CUTS), actual.split(CUTS)];
  if (!isCut || parts[0].length !== parts[1].length) parts = [[expected], [actual]];
  const sides = [[], []];
  for (let i = 0; i < parts[0].length; i += 2) {
    compare(parts[0][i], parts[1][i], parts[0][i + 1] === CUT).forEach((content, side) => {
      const cut = parts[side][i + 1];
      sides[side].push(...content, cut && el("span", "cut", cut.match(/… \d+ unchanged/)?.[0] ?? CUT));
    });
  }
  const side = (className, label, content) => el("div", "side " + className, el("h3", "", label), el("pre", "", content));
  return el("div", "difference",
    el("code", "path", difference.path),
    difference.note && el("span", "muted", ` (${difference.note})`),
    el("div", "sides", side("clean", "Expected", sides[0]), side("critical", "Actual", sides[1])),
    isCut && el("p", "muted legend", `This value is too long to show whole. ${CUT} stands for text that was cut.`));
}
