"use strict";
// A table as CSV or LaTeX. The LaTeX of each cell, and each column's width, come with the page.

/** Numbers in full, with each Monte Carlo error in a column of its own. */
function toCsv(constant, columns, rows) {
  const header = [...constant, ...columns].flatMap(({ name, kind }) =>
    (kind === "estimate" ? [name, `${name}_mcse`] : [name]).map(csvText));
  const fields = ({ text, value, mcse }, kind) =>
    (kind === "estimate" ? [value, mcse] : [value || csvText(text)]);
  const lines = rows.map((row) => [
    ...constant.flatMap((entry) => fields(entry, "level")),
    ...columns.flatMap(({ index, kind }) => fields(row.entries[index], kind)),
  ]);
  // Without the byte order mark, Excel does not read the file as UTF-8.
  return "\ufeff" + [header, ...lines].map((line) => line.join(",") + "\r\n").join("");
}

function csvText(text) {
  // Else a spreadsheet would run it. tables/formulas.py has the same pattern.
  const inert = /^(\s*[=+\-@]|[\t\r])/.test(text) ? `'${text}` : text;
  return text && `"${inert.replaceAll('"', '""')}"`;
}

/** Deal columns into parts that each fit a page, beside the row labels. Widths are in ems. */
function inParts(columns, stub, page) {
  const width = (pieces) => pieces.reduce((sum, piece) => sum + piece.width, 0);
  const dealt = (most) => {
    const parts = [[]];
    for (const column of columns) {
      const pieces = [...parts.at(-1), column].map(({ latex }) => latex);
      const full = pieces.length > most || width(stub) + width(pieces) > page;
      if (full && pieces.length > 1) parts.push([]);
      parts.at(-1).push(column);
    }
    return parts;
  };
  const fewest = dealt(Infinity);
  const even = dealt(Math.ceil(columns.length / fewest.length));
  return even.length === fewest.length ? even : fewest;
}

/** The digits as shown, in tables that fit an article's width and may run over its pages. */
function toLatex(latex, columns, rows) {
  const line = (cells) => cells.join(" & ") + " \\\\";
  const tables = inParts(columns, latex.stub, latex.page).map((part) => {
    const pieces = [...latex.stub, ...part.map((column) => column.latex)];
    const cells = (row) => [
      ...latex.stub.map((piece) => piece.cells[row.index]),
      ...part.map((column) => column.latex.cells[row.index] || row.entries[column.index].text),
    ];
    return [
      `\\begin{longtable}{@{}${pieces.map(({ align }) => align).join("")}@{}}`,
      "\\toprule", line(pieces.map(({ head }) => head)), "\\midrule", "\\endhead",
      "\\bottomrule", "\\endfoot",
      ...rows.map((row) => line(cells(row))),
      "\\end{longtable}",
    ].join("\n");
  });
  return [latex.start, tables.join("\n\\addtocounter{table}{-1}\n"), latex.end].join("\n");
}

function download(name, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}
