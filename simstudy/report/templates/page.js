// Starting the tables, enlarging and saving figures, and printing the whole report.

function startFigure(image, dialog) {
  const figure = image.closest("figure");
  figure.querySelector("a.png").href = image.src;
  image.onclick = figure.querySelector("[name=enlarge]").onclick = () => {
    dialog.querySelector("img")?.remove();
    dialog.append(element("img", { src: image.src, alt: image.alt }));
    dialog.showModal();
  };
}

function startPrinting(tables) {
  let undo = [];
  const restore = () => {
    for (const step of undo) step();
    undo = [];
  };
  addEventListener("afterprint", restore);
  addEventListener("beforeprint", () => {
    restore();
    for (const details of document.querySelectorAll("details:not([open])")) {
      details.open = true;
      undo.push(() => { details.open = false; });
    }
    for (const table of tables) {
      const printed = table.printed();
      table.scroll.before(printed);
      undo.push(() => printed.remove());
    }
  });
}

document.documentElement.classList.add("scripted");
document.addEventListener("DOMContentLoaded", () => {
  const tables = Array.from(document.querySelectorAll(".table"), (box) => new ReportTable(box));
  const dialog = document.querySelector("dialog");
  dialog.onclick = () => dialog.close();
  for (const image of document.querySelectorAll("figure img")) startFigure(image, dialog);
  startPrinting(tables);
  addEventListener("resize", () => tables.forEach((table) => table.fit()));
  // Some browsers refill the controls after Back whatever they are told, and send no event.
  addEventListener("pageshow", () => setTimeout(() => tables.forEach((table) => table.select())));
});
