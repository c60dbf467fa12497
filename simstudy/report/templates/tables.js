// Sorting, filtering and paging for each table of the report.

const PAGE_ROWS = 25;
const MAX_MENU = 200; // levels; a factor with more is left to the search box
const byText = new Intl.Collator("en", { numeric: true }).compare;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function cell({ text }, { kind }) {
  const parts = kind === "estimate" ? text.split(/(?= [([])/) : [text];
  return element("td", { className: kind }, ...parts.map((part) => element("span", {}, part)));
}

class ReportTable {
  constructor(box) {
    this.name = box.dataset.name;
    this.body = box.querySelector("tbody");
    this.headings = [...box.querySelectorAll("th")];
    this.columns = this.headings.map((th) => ({ name: th.textContent, kind: th.className }));
    this.rows = Array.from(this.body.rows, (tr) => Array.from(tr.cells, (td) => ({
      text: td.textContent,
      value: td.getAttribute("data-value") ?? "",
      mcse: td.getAttribute("data-mcse") ?? "",
    })));
    this.levels = new Map(); // column index -> the level to keep
    this.words = [];
    this.headings.forEach((th, index) => this.makeSortable(th, index));
    this.scroll = box.querySelector(".scroll");
    this.scroll.before(this.filters(), ...this.switches());
    this.scroll.after(this.footer());
    this.body.replaceChildren();
    box.classList.add("ready");
    this.select();
  }

  makeSortable(th, index) {
    const parts = this.columns[index].name.split(/(?<=...._)/).flatMap((part) => [part, element("wbr")]);
    th.replaceChildren(element("button", { onclick: () => this.sort(index) }, ...parts));
  }

  filters() {
    const search = element("input", { type: "search", placeholder: "Filter rows", ariaLabel: "Filter rows" });
    search.oninput = () => {
      this.words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
      this.select();
    };
    return element("div", { className: "tools" }, search, ...this.columns.flatMap((_, index) => this.menu(index)));
  }

  menu(index) {
    const { name, kind } = this.columns[index];
    const levels = kind === "level" ? [...new Set(this.rows.map((row) => row[index].text))] : [];
    if (levels.length < 2 || levels.length > MAX_MENU) return [];
    const options = levels.map((level) => new Option(`${name}: ${level || "\u2013"}`));
    const menu = element("select", { name, ariaLabel: name }, new Option(`${name}: all`), ...options);
    menu.onchange = () => {
      if (menu.selectedIndex) this.levels.set(index, levels[menu.selectedIndex - 1]);
      else this.levels.delete(index);
      this.select();
    };
    return [menu];
  }

  /** A checkbox for each measure, so that a table can be cut to fit a journal's page. */
  switches() {
    const labels = this.columns.flatMap(({ name, kind }, index) => {
      const box = element("input", { type: "checkbox", checked: true, value: name });
      box.onchange = () => {
        this.headings[index].hidden = !box.checked;
        this.show(this.first);
      };
      return kind === "estimate" ? [element("label", {}, box, name)] : [];
    });
    return labels.length > 1 ? [element("div", { className: "switches" }, ...labels)] : [];
  }

  /** Those of a row's entries, or of the columns, that are switched on. */
  shown(items) {
    return items.filter((_, index) => !this.headings[index].hidden);
  }

  footer() {
    const button = (name, label, onclick) => element("button", { name, onclick }, label);
    const save = (suffix, convert) => download(`${this.name}.${suffix}`,
      convert(this.shown(this.columns), this.selected.map((row) => this.shown(row))));
    this.status = element("output");
    this.previous = button("previous", "Previous", () => this.show(this.first - PAGE_ROWS));
    this.next = button("next", "Next", () => this.show(this.first + PAGE_ROWS));
    return element("div", { className: "tools" }, this.previous, this.next, this.status,
      button("csv", "Export CSV", () => save("csv", toCsv)),
      button("latex", "Export LaTeX", () => save("tex", toLatex)));
  }

  /** Missing values come last in both directions. */
  sort(index) {
    const sign = this.headings[index].ariaSort === "ascending" ? -1 : 1;
    for (const th of this.headings) th.ariaSort = null;
    this.headings[index].ariaSort = sign > 0 ? "ascending" : "descending";
    const numeric = this.rows.some((row) => row[index].value);
    const key = (row) => (numeric ? row[index].value.replace("inf", "Infinity") : row[index].text);
    const compare = numeric ? (a, b) => a - b : byText;
    this.rows.sort((a, b) => !key(a) - !key(b) || sign * compare(key(a), key(b)));
    this.select();
  }

  select() {
    this.selected = this.rows.filter((row) => {
      row.text ??= row.map((entry) => entry.text).join("\n").toLowerCase();
      return [...this.levels].every(([index, level]) => row[index].text === level)
        && this.words.every((word) => row.text.includes(word));
    });
    this.show(0);
  }

  show(first) {
    this.first = first;
    const page = this.selected.slice(first, first + PAGE_ROWS);
    this.body.replaceChildren(...page.map((row) =>
      element("tr", {}, ...this.shown(row.map((entry, index) => cell(entry, this.columns[index]))))));
    // Where the table is too wide, each Monte Carlo error goes under its value.
    this.scroll.classList.remove("stacked");
    this.scroll.classList.toggle("stacked", this.scroll.scrollWidth > this.scroll.clientWidth);
    const [from, to, selected, all] = [first + 1, first + page.length, this.selected.length, this.rows.length]
      .map((count) => count.toLocaleString("en"));
    this.status.value = (page.length ? `Rows ${from}\u2013${to} of ${selected}` : "No rows match")
      + (selected === all ? "" : ` (filtered from ${all})`);
    this.previous.disabled = first === 0;
    this.next.disabled = first + PAGE_ROWS >= this.selected.length;
    this.previous.hidden = this.next.hidden = this.selected.length <= PAGE_ROWS;
  }
}

document.documentElement.classList.add("scripted");
document.addEventListener("DOMContentLoaded", () => {
  for (const box of document.querySelectorAll(".table")) new ReportTable(box);
});
