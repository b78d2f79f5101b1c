const WORDS = "Log in once, and use that login from any browser, tool or agent. ";

/**
 * A page of text. Each press turns its corner from red to blue or back. The middle button also starts
 * or stops the scrolling of all the text, and the right one a box that moves on an emptied page.
 */
export const SCENE = `<!doctype html><body style="margin: 0; overflow: hidden; font: 16px/24px sans-serif">
<div id="text" style="will-change: transform">${`<p>${WORDS.repeat(8)}</p>`.repeat(30)}</div>
<div id="corner" style="position: fixed; top: 0; width: 64px; height: 64px; background: red"></div>
<div id="box" style="position: fixed; top: 200px; width: 200px; height: 200px; background: teal"></div>
<script>
  const move = (element, to) => element.animate({ transform: ["none", to] }, { duration: 3000, iterations: Infinity });
  const motions = [, move(text, "translateY(-600px)"), move(box, "translateX(1000px)")];
  motions.forEach((motion) => motion.pause());
  oncontextmenu = (event) => event.preventDefault();
  onmousedown = (event) => {
    event.preventDefault();
    corner.style.background = corner.style.background === "red" ? "blue" : "red";
    if (event.button === 2) text.hidden = !text.hidden;
    const motion = motions[event.button];
    motion?.playState === "paused" ? motion.play() : motion?.pause();
  };
</script>`;

export const BARE_VIEWER = `<!doctype html><body style="margin: 0"><canvas style="display: block"></canvas><script>
  const canvas = document.querySelector("canvas");
  const socket = new WebSocket("ws://" + location.host);
  let [received, drawn] = [0, 0];
  oncontextmenu = (event) => event.preventDefault();
  socket.onmessage = async ({ data }) => {
    const number = ++received;
    const image = await createImageBitmap(data);
    if (number < drawn) return image.close();
    drawn = number;
    if (canvas.width !== image.width || canvas.height !== image.height)
      Object.assign(canvas, { width: image.width, height: image.height });
    canvas.getContext("2d").drawImage(image, 0, 0);
    image.close();
  };
  onmousedown = onmouseup = (event) => {
    event.preventDefault();
    const type = event.type === "mousedown" ? "mousePressed" : "mouseReleased";
    socket.send(JSON.stringify({ type, x: event.x, y: event.y, button: ["left", "middle", "right"][event.button] }));
  };
</script>`;

/**
 * Runs in either viewer. A frame counts as painted once the window has rendered after its drawing,
 * so two frames drawn between renderings count as one.
 */
export const PROBE = `{
  const { drawImage } = CanvasRenderingContext2D.prototype;
  let corner, size, due, pressed, answer, counting, painted = 0;
  CanvasRenderingContext2D.prototype.drawImage = function (...args) {
    drawImage.apply(this, args);
    due ??= requestAnimationFrame(() => {
      due = undefined;
      painted++;
      // Reading a pixel back costs time that a real viewer does not spend.
      if (counting) return;
      const [red, green, blue] = this.getImageData(32, 32, 1, 1).data;
      corner = green < 99 && red + blue > 199 ? (red > blue ? "red" : "blue") : undefined;
      size = [this.canvas.width, this.canvas.height];
      if (!pressed || corner === pressed.corner) return;
      const { at, resolve } = pressed;
      pressed = undefined;
      setTimeout(() => resolve(performance.now() - at));
    });
  };
  addEventListener("mousedown", ({ timeStamp: at }) => {
    answer = new Promise((resolve, reject) => {
      pressed = { at, corner, resolve };
      setTimeout(() => reject(new Error("No frame showed the click.")), 10000);
    });
  }, true);
  globalThis.probe = {
    shows: (width, height) => corner && size[0] === width && size[1] === height,
    answered: () => answer,
    async rate(seconds) {
      const [before, start] = [painted, performance.now()];
      counting = true;
      await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
      counting = false;
      return ((painted - before) * 1000) / (performance.now() - start);
    },
  };
}`;
