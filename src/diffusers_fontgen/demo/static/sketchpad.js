// A pad for one glyph at a time. The guide lines are its CSS background, so they never reach the server.
const find = (selector) => element.querySelector(selector);
const canvas = find("canvas");
const context = canvas.getContext("2d");
let strokes = [];
let pointer = null;
let prompt = {};

function paintSegment(from, to) {
  context.lineCap = "round";
  context.lineWidth = to.weight * find(".width").value;
  context.beginPath();
  context.moveTo(from.x, from.y);
  context.lineTo(to.x + 0.01, to.y);
  context.stroke();
}

function repaint() {
  context.clearRect(0, 0, canvas.width, canvas.height);
  for (const stroke of strokes) stroke.forEach((point, index) => paintSegment(stroke[index - 1] ?? point, point));
  find(".add").disabled = !strokes.length;
}

function extend(event) {
  const box = canvas.getBoundingClientRect();
  const scale = canvas.width / box.width;
  const point = { x: (event.clientX - box.left) * scale, y: (event.clientY - box.top) * scale, weight: 1 };
  point.time = event.timeStamp;
  const stroke = strokes.at(-1);
  const last = stroke.at(-1) ?? point;
  if (find(".brush").checked) {
    // A brush spreads under pressure. Without a stylus, slowness stands in for that.
    const speed = Math.hypot(point.x - last.x, point.y - last.y) / Math.max(point.time - last.time, 1);
    const pressed = event.pointerType === "pen" ? 0.3 + 1.4 * event.pressure : Math.max(1.4 - 0.6 * speed, 0.35);
    point.weight = 0.75 * last.weight + 0.25 * pressed;
  }
  stroke.push(point);
  paintSegment(last, point);
}

canvas.addEventListener("pointerdown", (event) => {
  if (pointer !== null || event.button) return;
  pointer = event.pointerId;
  canvas.setPointerCapture(pointer);
  strokes.push([]);
  extend(event);
});
canvas.addEventListener("pointermove", (event) => {
  if (event.pointerId !== pointer) return;
  const moves = event.getCoalescedEvents?.() ?? [];
  (moves.length ? moves : [event]).forEach(extend);
});
canvas.addEventListener("lostpointercapture", () => {
  pointer = null;
  repaint();
});

find(".width").addEventListener("input", repaint);
find(".undo").addEventListener("click", () => {
  strokes.pop();
  repaint();
});
find(".erase").addEventListener("click", () => {
  strokes = [];
  repaint();
});
find(".add").addEventListener("click", () => {
  trigger("click", { action: "sketch", image: canvas.toDataURL("image/png"), text: find(".character").value });
});

function follow() {
  const before = prompt;
  prompt = JSON.parse(props.value);
  if (prompt.added !== before.added) strokes = [];
  if (!strokes.length) find(".character").value = prompt.next;
  repaint();
}

watch("value", follow);
follow();
