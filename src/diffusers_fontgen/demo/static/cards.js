element.addEventListener("change", ({ target }) => {
  trigger("click", { action: "rename", id: target.dataset.id, text: target.value });
});
element.addEventListener("focusin", ({ target }) => target.select?.());

// Gradio reuses elements by position, so what was typed under one glyph could stay under another.
watch("value", () => {
  for (const input of element.querySelectorAll("input:not(:focus)")) input.value = input.defaultValue;
});
