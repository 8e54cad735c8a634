// On a phone the result is a screen below the example that was tapped.
let shown = "";
watch("value", () => {
  const line = element.querySelector(".line")?.innerHTML ?? "";
  if (line && line !== shown) element.scrollIntoView({ block: "nearest", behavior: "smooth" });
  shown = line;
});
