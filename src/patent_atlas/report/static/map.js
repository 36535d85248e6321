// The zoomable map, drawn on a canvas so that tens of thousands of points stay quick.
{
  const canvas = byId("canvas"), pen = canvas.getContext("2d"), MARGIN = 34;
  const seeds = everyPatent.filter((row) => patents.role[row] === "seed");
  let zoom = 1, left = 0, top = 0, width = 0, height = 0, picked = -1, drag = null, waiting = false;
  const across = (x) => left + zoom * (MARGIN + x * (width - 2 * MARGIN));
  const down = (y) => top + zoom * (height - MARGIN - y * (height - 2 * MARGIN));

  const dot = (row, radius, ring) => {
    pen.beginPath();
    pen.arc(across(patents.x[row]), down(patents.y[row]), radius, 0, 2 * Math.PI);
    pen.fillStyle = patents.colour[row];
    pen.fill();
    if (ring) pen.stroke();
  };
  const drawLabels = () => {
    const taken = [];
    Object.assign(pen, { font: "600 12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
    for (const label of labels) {
      const text = `${label.cluster}  ${zoom > 1.5 ? label.name : label.name.split(",")[0]}`;
      const half = pen.measureText(text).width / 2 + 6;
      let x = across(label.x);
      if (x > 0 && x < width) x = Math.max(half, Math.min(x, width - half));
      const y = [0, -24, 24].map((shift) => down(label.y) + shift).find((y) =>
        taken.every((other) => Math.abs(other.x - x) > other.half + half || Math.abs(other.y - y) > 22));
      if (y === undefined) continue;
      taken.push({ x, y, half });
      Object.assign(pen, { fillStyle: "#ffffffe8", strokeStyle: label.colour });
      pen.fillRect(x - half, y - 10, 2 * half, 20);
      pen.strokeRect(x - half, y - 10, 2 * half, 20);
      pen.fillStyle = "#1d2733";
      pen.fillText(text, x, y);
    }
  };
  const draw = () => {
    waiting = false;
    ({ clientWidth: width, clientHeight: height } = canvas);
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    pen.scale(devicePixelRatio, devicePixelRatio);
    const radius = Math.min(4, Math.max(1.3, 90 * Math.sqrt(zoom / everyPatent.length)));
    for (const row of everyPatent) {
      pen.globalAlpha = 0.3 + 0.55 * (patents.confidence[row] ?? 1);
      dot(row, radius);
    }
    Object.assign(pen, { globalAlpha: 1, strokeStyle: "#1d2733", lineWidth: 1.4 });
    for (const row of seeds) dot(row, radius + 1.5, true);
    if (picked >= 0) dot(picked, 9, true);
    drawLabels();
  };
  const redraw = () => {
    if (!waiting) requestAnimationFrame(draw);
    waiting = true;
  };
  const zoomBy = (factor, x = width / 2, y = height / 2) => {
    const change = Math.min(60, Math.max(1, zoom * factor)) / zoom;
    zoom *= change;
    [left, top] = zoom > 1.001 ? [x - (x - left) * change, y - (y - top) * change] : [0, 0];
    redraw();
  };
  const nearest = ({ offsetX, offsetY }) => {
    let best = -1, reach = 12;
    for (const row of everyPatent) {
      const distance = Math.hypot(across(patents.x[row]) - offsetX, down(patents.y[row]) - offsetY);
      if (distance < reach) [best, reach] = [row, distance];
    }
    return best;
  };
  const pick = (row) => {
    picked = row;
    const facts = [patents.date[row], patents.assignees[row], patents.reason[row] ?? "a seed"].filter(Boolean);
    byId("picked").replaceChildren(...(row < 0
      ? [element("span", "note", "No patent is selected.")]
      : [patentLink(row), "  ", element("b", "", patents.title[row]), element("span", "note", facts.join(" · "))]));
    redraw();
  };

  canvas.onpointerdown = (event) => {
    drag = { x: event.offsetX - left, y: event.offsetY - top, left, top };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (drag) {
      [left, top] = [event.offsetX - drag.x, event.offsetY - drag.y];
      redraw();
    } else {
      canvas.title = patents.title[nearest(event)] ?? "";
      canvas.style.cursor = canvas.title ? "pointer" : "";
    }
  };
  canvas.onpointerup = (event) => {
    if (drag && Math.hypot(left - drag.left, top - drag.top) < 4) pick(nearest(event));
    drag = null;
  };
  canvas.onpointercancel = () => { drag = null; };
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey && document.activeElement !== canvas) return;
    event.preventDefault();
    zoomBy(Math.exp(-event.deltaY / 300), event.offsetX, event.offsetY);
  };
  canvas.onkeydown = (event) => {
    const move = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
    const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[event.key];
    if (move || factor) event.preventDefault();
    if (factor) zoomBy(factor);
    if (move) [left, top] = [left + 50 * move[0], top + 50 * move[1]];
    redraw();
  };
  byId("zoom-in").onclick = () => zoomBy(1.6);
  byId("zoom-out").onclick = () => zoomBy(1 / 1.6);
  byId("zoom-reset").onclick = () => zoomBy(0);
  new ResizeObserver(redraw).observe(canvas);
  pick(-1);
}
