// Every page reads without this. It only rearranges what is there, and never makes markup of text.
document.documentElement.classList.add("scripted");
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function sortKey(cell) {
  const text = (cell?.dataset.key ?? cell?.textContent ?? "").trim();
  const figure = /^[*<]?([+-]?)[$€]?(\d[\d,]*\.?\d*)(m?)(?![\w-])/.exec(text);
  if (!figure) return text === "-" ? "" : text;
  return Number(figure[1] + figure[2].replaceAll(",", "")) * (figure[3] ? 1e6 : 1);
}

// Rows are sorted within their groups, and those with no value go last.
function sortBy(table, heading, rising) {
  all("th", table.tHead).forEach(each => each.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
  let group = 0;
  const rows = [...table.tBodies[0].rows].map(row => {
    const isTitle = Boolean(row.querySelector(".group"));
    return {row, isTitle, group: group += isTitle, key: sortKey(row.cells[heading.cellIndex])};
  });
  const order = (a, b) => typeof a === "number" && typeof b === "number"
    ? a - b : String(a).localeCompare(b, undefined, {numeric: true});
  rows.sort((a, b) => a.group - b.group || b.isTitle - a.isTitle
    || (a.key === "") - (b.key === "") || order(a.key, b.key) * (rising ? 1 : -1));
  table.tBodies[0].append(...rows.map(each => each.row));
}

// The tab and the order of rows are kept for as long as the browser's tab, so that going back finds them.
function kept(key, value) {
  try {
    return value === undefined ? sessionStorage.getItem(key) : sessionStorage.setItem(key, value);
  } catch {
    return null;  // a sandboxed frame has no storage
  }
}
const nameOf = tab => tab.querySelector(".label span").textContent;

function choose(tab) {
  kept("setting", nameOf(tab));
  for (const each of all("a", tab.closest(".tabs"))) {
    each.setAttribute("aria-current", each === tab);
    document.getElementById(each.hash.slice(1)).hidden = each !== tab;
  }
}

// Opens the tab and the folds that hold the address's target.
function reveal() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  for (let part = target; part; part = part.parentElement) {
    if (part.tagName === "DETAILS") part.open = true;
    all(".tabs a").filter(tab => tab.hash === `#${part.id}`).forEach(choose);
  }
  if (target?.classList.contains("panel")) scrollTo(0, 0);
  else target?.scrollIntoView();
}

addEventListener("hashchange", reveal);
addEventListener("load", reveal);
addEventListener("DOMContentLoaded", () => {
  for (const table of all("table:not(.fixed)").filter(each => each.tHead && each.rows.length > 3)) {
    const name = `${location.pathname} ${table.parentElement.ariaLabel}`;
    for (const heading of all("th:not(.bar)", table.tHead)) {
      const button = Object.assign(document.createElement("button"), {type: "button"});
      button.append(...heading.childNodes);
      const order = rising => `${heading.cellIndex} ${rising}`;
      const restore = () => [true, false].filter(rising => kept(name) === order(rising))
        .forEach(rising => sortBy(table, heading, rising));
      button.onclick = () => {
        const state = heading.getAttribute("aria-sort");
        const rising = state ? state === "descending" : !heading.classList.contains("number");
        kept(name, order(rising));
        sortBy(table, heading, rising);
      };
      addEventListener("change", restore);  // another baseline has another table of this name
      restore();
      heading.append(button);
    }
  }
  const tabs = all(".tabs a");
  if (tabs.length) choose(tabs.find(tab => nameOf(tab) === kept("setting")) ?? tabs[0]);
  for (const tab of tabs) {
    tab.onclick = event => {
      event.preventDefault();
      history.replaceState(null, "", location.pathname + location.search + tab.hash);
      choose(tab);
    };
  }
  for (const menu of all("select.against")) {
    menu.onchange = () => {
      if (menu.form) return Object.assign(menu.form, {action: `./${location.hash}`}).submit();
      all("[data-against]").forEach(each => each.hidden = each.dataset.against !== menu.value);
      all("select.against").forEach(each => each.value = menu.value);
    };
  }
  for (const button of all("button.back")) {
    button.onclick = () => history.back();
    const update = () => button.hidden = history.length < 2;
    addEventListener("hashchange", update);
    update();
  }
  if (location.protocol !== "file:") {
    all(".this-site").forEach(each => each.textContent = new URL(".", location).href.slice(0, -1));
  }
});
