"use strict";
// A table as CSV or LaTeX. Columns are {name, kind}; rows are lists of {text, value, mcse}.

/** Numbers in full, with each Monte Carlo error in a column of its own. */
function toCsv(columns, rows) {
  const header = columns.flatMap(({ name, kind }) =>
    (kind === "estimate" ? [name, `${name}_mcse`] : [name]).map(csvText));
  const lines = rows.map((row) => row.flatMap(({ text, value, mcse }, index) =>
    columns[index].kind === "estimate" ? [value, mcse] : [value || csvText(text)]));
  // Without the byte order mark, Excel does not read the file as UTF-8.
  return "\ufeff" + [header, ...lines].map((line) => line.join(",") + "\r\n").join("");
}

function csvText(text) {
  const inert = /^\s*[=+\-@]/.test(text) ? `'${text}` : text; // Else a spreadsheet would run it.
  return text && `"${inert.replaceAll('"', '""')}"`;
}

/** The digits as shown, in a table that may run over pages. */
function toLatex(columns, rows) {
  const numeric = columns.map(({ kind }) => kind === "estimate" || kind === "count");
  const align = columns.map(({ kind }, index) =>
    numeric[index] ? "r" : kind === "message" ? "p{5cm}" : "l");
  const line = (texts) => texts.join(" & ") + " \\\\";
  const entry = ({ text, value }) => (value ? latexNumber(latexText(text)) : latexText(text));
  return [
    "% Needs \\usepackage{booktabs,longtable} and \\usepackage[T1]{fontenc}.",
    `\\begin{longtable}{${align.join("")}}`,
    "\\toprule",
    line(columns.map(({ name }) => latexText(name))),
    "\\midrule",
    "\\endhead",
    ...rows.map((row) => line(row.map(entry))),
    "\\bottomrule",
    "\\end{longtable}",
    "",
  ].join("\n");
}

const LATEX = {
  "\\": "\\textbackslash{}", "~": "\\textasciitilde{}", "^": "\\textasciicircum{}",
  "<": "\\textless{}", ">": "\\textgreater{}", "|": "\\textbar{}", '"': "\\textquotedbl{}",
  "[": "{[}", "]": "{]}", "*": "{*}", "\u2212": "$-$", "\u2264": "$\\le$", "\u2265": "$\\ge$",
  "\u2248": "$\\approx$", "\u221e": "$\\infty$",
};
for (const letter of "#$%&_{}") LATEX[letter] = `\\${letter}`;
for (const [letters, names] of [
  ["αβγδεζηθικλμ", "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu"],
  ["νξπρστυφχψω", "nu xi pi rho sigma tau upsilon phi chi psi omega"],
  ["ΓΔΘΛΞΠΣΥΦΨΩ", "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"],
]) names.split(" ").forEach((name, index) => { LATEX[letters[index]] = `$\\${name}$`; });

function latexText(text) {
  return Array.from(text.replace(/[\s\0-\x1f]+/g, " "), (letter) => LATEX[letter] ?? letter).join("");
}

function latexNumber(text) {
  return text
    .replace(/^-/, () => "$-$")
    .replace(/e([+-]\d+)/g, (_, power) => `$\\times10^{${Number(power)}}$`);
}

function download(name, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}
