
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

function marked(words, unchanged) {
  const runs = [];
  words.forEach((word, i) => {
    const changed = !unchanged.has(i);
    if (runs.at(-1)?.changed === changed) runs.at(-1).text += word;
    else runs.push({ changed, text: word });
  });
  return runs.map((run) => (run.changed ? el("mark", "", run.text) : run.text));
}

function drawDifference(difference) {
  const expected = tokens(difference.expected), actual = tokens(difference.actual);
  const [inExpected, inActual] = shared(expected, actual);
  const side = (className, label, content) => el("div", "side " + className, el("h3", "", label), el("pre", "", content));
  return el("div", "difference",
    el("code", "path", difference.path),
    difference.note && el("span", "muted", ` (${difference.note})`),
    el("div", "sides",
      side("clean", "Expected", marked(expected, inExpected)),
      side("critical", "Actual", marked(actual, inActual))));
}
