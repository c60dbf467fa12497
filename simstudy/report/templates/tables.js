// Sorting, filtering, paging and printing for each table of the report.

const PAGE_ROWS = 25;
const MAX_MENU = 200; // levels; a factor with more is left to the search box
const PRINTED_WIDTH = 60; // a sheet of paper, in the ems of the columns' widths
const byText = new Intl.Collator("en", { numeric: true }).compare;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A control that the browser does not refill after Back, when the rows have no filter. */
function control(tag, properties, ...children) {
  return element(tag, { autocomplete: "off", ...properties }, ...children);
}

const copies = (nodes) => Array.from(nodes, (node) => node.cloneNode(true));

function cell({ text, source }, { kind, heading }) {
  const td = Object.assign(source.cloneNode(), { className: kind });
  td.dataset.label = heading;
  const parts = kind === "estimate"
    ? text.split(/(?= [([])/).map((part) => [part]) : [copies(source.childNodes)];
  if (text) td.append(...parts.map((part) => element("span", {}, ...part)));
  return td;
}

class ReportTable {
  constructor(box) {
    Object.assign(this, JSON.parse(box.querySelector("script").textContent), { box });
    this.body = box.querySelector("tbody");
    this.columns = Array.from(box.querySelectorAll("th"), (th, index) => ({
      th, index, name: th.dataset.name, heading: th.textContent, kind: th.className,
      title: [...th.childNodes],
    }));
    this.stub = this.columns.filter(({ kind }) => kind === "level");
    this.others = this.columns.slice(this.stub.length);
    this.others.forEach((column, at) => { column.latex = this.latex.columns[at]; });
    this.rows = Array.from(this.body.rows, (tr, index) => ({
      index,
      entries: Array.from(tr.cells, (source) => ({
        source,
        text: source.textContent,
        value: source.getAttribute("data-value") ?? "",
        mcse: source.getAttribute("data-mcse") ?? "",
      })),
    }));
    for (const column of this.columns) {
      const button = element("button", { onclick: () => this.sort(column) }, ...column.title);
      column.th.replaceChildren(button);
    }
    this.scroll = box.querySelector(".scroll");
    this.scroll.before(this.filters(), ...this.switches());
    this.scroll.after(this.footer());
    this.body.replaceChildren();
    box.classList.add("ready");
    box.oninput = box.onchange = () => this.select();
    this.select();
  }

  filters() {
    const example = this.stub.map(({ name, index }) => [name, this.rows[0].entries[index].value])
      .find(([, value]) => value);
    const placeholder = example ? `Filter, as in ${example.join(" = ")}` : "Filter rows";
    this.search = control("input", { type: "search", placeholder, ariaLabel: "Filter rows" });
    this.marked = control("input", { type: "checkbox", name: "marked" });
    const marked = this.body.querySelector("[data-finding], [title]")
      ? [element("label", {}, this.marked, "Only rows with a mark")] : [];
    const menus = this.stub.flatMap((column) => this.menu(column));
    return element("div", { className: "tools" }, this.search, ...menus, ...marked);
  }

  menu(column) {
    const { name, heading, index } = column;
    column.levels = [...new Set(this.rows.map((row) => row.entries[index].text))];
    if (column.levels.length < 2 || column.levels.length > MAX_MENU) return [];
    const options = ["all", ...column.levels].map((level) => new Option(`${heading}: ${level || "\u2013"}`));
    column.menu = control("select", { name, ariaLabel: heading }, ...options);
    return [column.menu];
  }

  /** A checkbox for each measure, so that a table can be cut to what a paper needs. */
  switches() {
    const measures = this.columns.filter(({ kind }) => kind === "estimate");
    const labels = measures.map((column) => {
      column.switch = control("input", { type: "checkbox", checked: true, value: column.name });
      return element("label", {}, column.switch, element("span", {}, ...copies(column.title)));
    });
    return labels.length > 1 ? [element("div", { className: "switches" }, ...labels)] : [];
  }

  footer() {
    const button = (name, label, onclick) => element("button", { name, onclick }, label);
    const save = (suffix, text) => download(`${this.box.dataset.file}.${suffix}`, text);
    this.status = element("output");
    this.previous = button("previous", "Previous", () => this.show(this.first - PAGE_ROWS));
    this.next = button("next", "Next", () => this.show(this.first + PAGE_ROWS));
    return element("div", { className: "tools" }, this.previous, this.next, this.status,
      button("csv", "Export CSV", () => save("csv", toCsv(this.constant, shown(this.columns), this.selected))),
      button("latex", "Export LaTeX", () => save("tex", toLatex(this.latex, shown(this.others), this.selected))));
  }

  /** Missing values come last in both directions. */
  sort({ th, index }) {
    const sign = th.ariaSort === "ascending" ? -1 : 1;
    for (const column of this.columns) column.th.ariaSort = null;
    th.ariaSort = sign > 0 ? "ascending" : "descending";
    const numeric = this.rows.some((row) => row.entries[index].value);
    const missing = (entry) => !(numeric ? entry.value : entry.text);
    const leading = ({ text }) => parseFloat(text.replaceAll(",", ""));
    const compare = numeric ? (a, b) => numberOf(a) - numberOf(b)
      : (a, b) => (th.className === "number" && leading(a) - leading(b)) || byText(a.text, b.text);
    this.rows.sort(({ entries: { [index]: a } }, { entries: { [index]: b } }) =>
      missing(a) - missing(b) || sign * compare(a, b));
    this.select();
  }

  /** The controls are the only record of what is chosen, so the table cannot disagree with them. */
  select() {
    for (const column of this.columns) column.hidden = column.th.hidden = column.switch?.checked === false;
    const tests = searchTests(this.search.value, this.columns, this.constant);
    for (const { menu, levels, index } of this.stub) {
      if (menu?.selectedIndex) tests.push((row) => row.entries[index].text === levels[menu.selectedIndex - 1]);
    }
    const isMarked = ({ source }) => source.title || source.dataset.finding;
    if (this.marked.checked) {
      tests.push((row) => shown(this.columns).some(({ index }) => isMarked(row.entries[index])));
    }
    const selected = this.rows.filter((row) => tests.every((test) => test(row)));
    // Leaving the search box is a change too, and must not turn the page back.
    const same = selected.length === this.selected?.length && selected.every((row, at) => row === this.selected[at]);
    this.selected = selected;
    this.show(same ? this.first : 0);
  }

  show(first) {
    this.first = first;
    const page = this.selected.slice(first, first + PAGE_ROWS);
    this.body.replaceChildren(...page.map((row) => tableRow(row, shown(this.columns))));
    this.fit();
    const [from, to, selected, all] = [first + 1, first + page.length, this.selected.length, this.rows.length]
      .map((count) => count.toLocaleString("en"));
    this.filtered = selected === all ? "" : ` (filtered from ${all})`;
    this.status.value = (page.length ? `Rows ${from}\u2013${to} of ${selected}` : "No rows match") + this.filtered;
    this.previous.disabled = first === 0;
    this.next.disabled = first + PAGE_ROWS >= this.selected.length;
    this.previous.hidden = this.next.hidden = this.selected.length <= PAGE_ROWS;
  }

  /** In a table that is too wide each MCSE goes under its value, and the row labels stay in view. */
  fit() {
    const { scroll } = this;
    scroll.classList.remove("stacked");
    scroll.classList.toggle("stacked", scroll.scrollWidth > scroll.clientWidth);
    const widths = this.stub.map(({ th }) => th.getBoundingClientRect().width);
    let left = 0;
    widths.forEach((width, index) => {
      for (const tr of scroll.querySelectorAll("tr")) tr.cells[index].style.left = `${left}px`;
      left += width;
    });
    scroll.classList.toggle("pinned", left < 0.7 * scroll.clientWidth);
  }

  /** Every chosen row, in parts that fit the paper, under headings that repeat on each sheet. */
  printed() {
    const tables = inParts(shown(this.others), this.latex.stub, PRINTED_WIDTH).map((part) => {
      const columns = [...this.stub, ...part];
      const headings = columns.map(({ kind, title }) => element("th", { className: kind }, ...copies(title)));
      const body = element("tbody");
      for (const row of this.selected) body.append(tableRow(row, columns));
      return element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body);
    });
    const note = this.filtered && element("p", {}, `${this.selected.length} rows${this.filtered}.`);
    return element("div", { className: "printed" }, ...tables, note);
  }
}

function shown(columns) {
  return columns.filter(({ hidden }) => !hidden);
}

function tableRow(row, columns) {
  return element("tr", {}, ...columns.map((column) => cell(row.entries[column.index], column)));
}
