// What the words in a table's search box ask of a row.

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/;
const COMPARE = {
  "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b,
};

const numberOf = (entry) => (entry.value ? Number(entry.value.replace("inf", "Infinity")) : NaN);
const literally = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

/** A test of a row for each term. `n = 10` and `bias < 0` name a column; other words need none. */
function searchTests(query, columns, constant) {
  const names = new Map();
  for (const column of [...constant, ...columns]) {
    for (const name of [column.heading, column.name]) if (name) names.set(name.toLowerCase(), column);
  }
  const known = [...names.keys()].sort((a, b) => b.length - a.length).map(literally).join("|");
  const term = new RegExp(`(?<=^|[\\s,;])(${known})\\s*(<=|>=|!=|==?|<|>)\\s*([^\\s,;]*)`, "g");
  const tests = [];
  const rest = query.toLowerCase().replaceAll("\u2212", "-").replace(term, (_, name, sign, wanted) => {
    const column = names.get(name);
    // A column with one level is its own entry.
    if (wanted) tests.push((row) => holds(row.entries[column.index] ?? column, sign, wanted));
    return " ";
  });
  const shown = columns.filter(({ hidden }) => !hidden);
  return [...tests, ...rest.split(/[\s,;]+/).filter(Boolean).map((word) => wordTest(word, shown))];
}

function holds(entry, sign, wanted) {
  const bound = Number(wanted);
  if (sign in COMPARE) return COMPARE[sign](numberOf(entry), bound);
  const text = entry.text.toLowerCase();
  const equal = text === wanted || text.startsWith(`${wanted} `) || numberOf(entry) === bound;
  return equal !== (sign === "!=");
}

/** A word is found in any text. A number must be a whole level, or a value as it is shown. */
function wordTest(word, columns) {
  const isNumber = NUMBER.test(word);
  const pattern = new RegExp(
    isNumber ? `(?<![\\d.])${literally(word)}(?!\\.?\\d)` : literally(word), "i");
  return (row) => columns.some(({ index, kind }) => {
    const entry = row.entries[index];
    if (kind === "estimate") return isNumber && word.includes(".") && entry.text.startsWith(`${word} `);
    if (kind === "number") return false;
    return isNumber && entry.value ? numberOf(entry) === Number(word) : pattern.test(entry.text);
  });
}
