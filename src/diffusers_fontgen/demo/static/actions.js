// Tells the server of a click on any button that names an action, after asking its question if it has one.
element.addEventListener("click", (event) => {
  const button = event.target.closest("button[data-action]");
  if (!button) return;
  const language = document.documentElement.dataset.language ?? "en";
  const question = button.querySelector("template")?.content.querySelector(`[lang=${language}]`);
  if (!question || confirm(question.textContent)) trigger("click", { ...button.dataset });
});
