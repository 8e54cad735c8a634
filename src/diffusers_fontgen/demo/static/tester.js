// Loads the finished font into the page, for the visitor to type in and to have glyphs redrawn.
const find = (selector) => element.querySelector(selector);
let loaded = { url: null, face: null };

function update() {
  const tester = find(".tester");
  if (!tester) return;
  const area = find("textarea");
  area.style.fontSize = `${find(".size").value}px`;
  area.classList.toggle("upright", find(".vertical").checked);
  const covered = new Set(tester.dataset.characters);
  const lacking = [...new Set(area.value)].filter((char) => char.trim() && !covered.has(char));
  find("output").textContent = lacking.join("");
  find(".lacks").hidden = !lacking.length;
}

function load() {
  const { font: url, sample } = find(".tester")?.dataset ?? {};
  if (url !== loaded.url) {
    if (loaded.face) document.fonts.delete(loaded.face);
    loaded = { url, face: url && new FontFace("fontgen-made", `url(${url})`) };
    if (url) {
      document.fonts.add(loaded.face);
      find("textarea").value = sample;
    }
  }
  update();
}

element.addEventListener("submit", (event) => {
  event.preventDefault();
  trigger("click", { action: "redo", text: event.target.redo.value });
});
element.addEventListener("input", update);
watch("value", load);
load();
