// Opens the store, wires the controls to it, and follows the other tabs.

import { open } from "txnstore-wasm";
import { element, fill, make, messageOf } from "./dom.js";
import { openEditor } from "./editor.js";
import { filesOf } from "./files.js";
import { loadParquet, makeSample } from "./loading.js";
import { DATABASE, Sheet } from "./sheet.js";
import { count, drawFiles, drawHistory, drawRows, size } from "./view.js";

const HISTORY_LENGTH = 8;

const storeName = new URLSearchParams(location.search).get("store") ?? "example";
const user = `tab ${crypto.randomUUID().slice(0, 4)}`;
const otherTabs = new BroadcastChannel(storeName);
const store = await open(storeName, { user }).catch((error) => {
  report(error);
  throw error;
});

/** What the user has asked to see, and the sheet that is shown. */
let wanted = { name: undefined, page: 0 };
let sheet;
let latestRefresh = 0;

function report(error) {
  element("status").textContent = "";
  element("error").textContent = messageOf(error);
}

async function refresh() {
  const mine = ++latestRefresh;
  const isOvertaken = () => mine !== latestRefresh;
  try {
    const names = await store.tables(DATABASE);
    const name = names.includes(wanted.name) ? wanted.name : names[0];
    if (isOvertaken()) return;
    fill(
      "tables",
      names.map((value) => make("option", { value, selected: value === name }, value.split(".").at(-1))),
    );
    element("welcome").hidden = Boolean(name);
    if (!name) element("sheet").hidden = true;
    else await drawSheet(await Sheet.open(store, name), isOvertaken);
  } catch (error) {
    if (!isOvertaken()) report(error);
  }
}

async function drawSheet(opened, isOvertaken) {
  // The history first: were it newer than the rows, a change could be undone unseen.
  const history = await opened.table.history(HISTORY_LENGTH);
  const page = await opened.page(wanted.page);
  if (isOvertaken()) return;
  sheet = opened;
  wanted = { name: sheet.name, page: page.page };
  drawRows(sheet, page, (row, column) => openEditor(opened, { row, column, onSaved: announce }));
  drawHistory(history, (asOf) => act("Going back…", () => opened.restore(asOf, history[0].commitNumber)));
  element("sheet").hidden = false;
  const files = await filesOf(opened);
  if (!isOvertaken()) drawFiles(files);
}

function show(choice) {
  wanted = { ...wanted, ...choice };
  return refresh();
}

/** A store does not push its changes, so the tab that makes one tells the others. */
function announce() {
  otherTabs.postMessage("changed");
  return refresh();
}

/** `work` is given a function that takes its progress, from 0 to 1, and may give a sentence about its result. */
async function act(doing, work) {
  const progress = make("progress", { ariaLabel: doing });
  element("activity").append(progress);
  element("status").textContent = doing;
  element("error").textContent = "";
  try {
    element("status").textContent = (await work((fraction) => progress.setAttribute("value", fraction))) ?? "";
  } catch (error) {
    report(error);
  }
  await announce();
  progress.remove();
}

function load(file) {
  return act(`Loading ${file.name}…`, async (onProgress) => {
    wanted = { name: (await loadParquet(store, file, onProgress)).name, page: 0 };
    return `Loaded ${file.name}.`;
  });
}

function upkeep(doing, work) {
  return act(doing, async (onProgress) => {
    const done = await work({ progress: ({ fraction }) => onProgress(fraction) });
    if (done.failures.length > 0) throw new Error(done.failures.join("\n"));
    const merged = done.filesCompacted
      ? `Merged ${count(done.filesCompacted, "file")} into ${done.filesWritten}. `
      : "";
    const deleted = done.filesDeleted ? `Deleted ${count(done.filesDeleted, "file")}, ${size(done.bytesDeleted)}.` : "";
    return merged + deleted || "There was nothing to do.";
  });
}

function onChoosing(id, use) {
  element(`choose-${id}`).onclick = () => element(id).click();
  element(id).onchange = ({ target }) => {
    for (const file of target.files) use(file);
    target.value = "";
  };
}

onChoosing("parquet", load);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  if (event.dataTransfer.files.length > 0) event.preventDefault();
  for (const file of event.dataTransfer.files) load(file);
};
element("sample").onclick = () =>
  act("Making rows…", async () => {
    wanted = { name: (await makeSample(store)).name, page: 0 };
  });

element("tables").onchange = ({ target }) => show({ name: target.value, page: 0 });
element("page").onchange = ({ target }) => show({ page: Math.trunc(target.valueAsNumber || 1) - 1 });
element("previous").onclick = () => show({ page: wanted.page - 1 });
element("next").onclick = () => show({ page: wanted.page + 1 });
element("add-row").onclick = () =>
  openEditor(sheet, {
    onSaved() {
      wanted.page = Number.POSITIVE_INFINITY;
      announce();
    },
  });
element("drop-table").onclick = () => {
  if (confirm("Remove this table? That cannot be undone here.")) act("Removing…", () => store.dropTable(sheet.name));
};

element("compact").onclick = () => upkeep("Compacting…", (options) => sheet.table.compact("major", options));
element("clean").onclick = () => upkeep("Cleaning…", (options) => store.maintain({ ...options, retentionMs: 0 }));

element("download").onclick = () =>
  act("Packing the store…", async () => {
    const link = make("a", { href: URL.createObjectURL(await store.exportArchive()), download: `${storeName}.tar` });
    link.click();
    // The browser reads it some time after the click.
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  });
// An archive becomes a store of its own, which the page's address then names.
onChoosing("archive", (archive) =>
  act(`Loading ${archive.name}…`, async () => {
    const name = `example-${crypto.randomUUID().slice(0, 8)}`;
    await (await open(name, { archive })).close();
    location.search = `store=${name}`;
  }),
);

otherTabs.onmessage = refresh;
// For what was missed while this tab was frozen, or was committed by a tab that closed before it could tell.
document.onvisibilitychange = () => document.hidden || refresh();
element("user").textContent = user;
element("sources").disabled = false;
await refresh();
