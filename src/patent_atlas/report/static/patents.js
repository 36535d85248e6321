// The searchable patent table. Only one page of rows is in the document at a time.
"use strict";
const byId = (id) => document.getElementById(id);
const { columns: patents, labels } = JSON.parse(byId("data").textContent);
const everyPatent = patents.patent_id.map((_, row) => row);

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.map((child) => child ?? ""));
  return made;
}

function patentLink(row) {
  const link = element(patents.url[row] ? "a" : "span", "", patents.patent_id[row]);
  if (patents.url[row]) Object.assign(link, { href: patents.url[row], target: "_blank" });
  return link;
}

{
  const PAGE = 25;
  const searched = everyPatent.map((row) =>
    ["patent_id", "title", "assignees", "reason"].map((name) => patents[name][row] ?? "").join(" ").toLowerCase());
  let matches = everyPatent, first = 0;

  const show = () => {
    byId("rows").replaceChildren(...matches.slice(first, first + PAGE).map((row) => element("tr", "",
      element("td", "", patentLink(row)),
      element("td", "", patents.title[row], element("span", "note", patents.reason[row])),
      element("td", "", patents.assignees[row]),
      element("td", "date", patents.date[row]),
      element("td", "number", patents.cluster[row]),
      element("td", "number", patents.confidence[row]?.toFixed(2) ?? "seed"))));
    const last = Math.min(first + PAGE, matches.length);
    byId("count").textContent = matches.length
      ? `${first + 1}–${last} of ${matches.length.toLocaleString("en")}. The workbook lists every patent.`
      : "No patent matches.";
    byId("previous").disabled = first === 0;
    byId("next").disabled = last === matches.length;
  };
  const filter = () => {
    const words = byId("search").value.toLowerCase().replace(/(?<=\d),(?=\d)/g, "").split(/\s+/);
    const cluster = Number(byId("cluster").value);
    matches = everyPatent.filter((row) =>
      (!cluster || patents.cluster[row] === cluster) && words.every((word) => searched[row].includes(word)));
    first = 0;
    show();
  };
  byId("search").oninput = byId("cluster").onchange = filter;
  byId("previous").onclick = () => { first -= PAGE; show(); };
  byId("next").onclick = () => { first += PAGE; show(); };
  show();
}
