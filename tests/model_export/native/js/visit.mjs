// Visits the page in Chromium for test_web.py, and prints what it saw as JSON.
//   headset|desktop|refusals CHROMIUM URL FOLDER
// The page's clock is the script's, so nothing depends on this machine's speed.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(new URL("../../../../deploy/web/", import.meta.url));
const [visit, executablePath, url, folder] = process.argv.slice(2);
const args = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"];
const browser = await require("playwright-core").chromium.launch({ executablePath, args });
const seen = { errors: [], requests: [] };

function takeOverTime() {
  const waiting = new Map();
  const realNow = performance.now.bind(performance);
  let [nowMs, count, draws] = [1000, 0, true];
  window.events = [];
  addEventListener("sealegs", (event) => events.push(event.detail));
  window.requestAnimationFrame = (callback) => (waiting.set(++count, callback), count);
  window.cancelAnimationFrame = (id) => waiting.delete(id);
  performance.now = () => (window.hasRealTime ? realNow() : nowMs);
  for (const name of ["clear", "drawArrays", "drawElements", "drawElementsInstanced"]) {
    const real = WebGL2RenderingContext.prototype[name];
    WebGL2RenderingContext.prototype[name] = function (...given) {
      if (draws) real.apply(this, given);
    };
  }
  window.play = (seconds, isSeen) => {
    draws = isSeen; // drawing in software is slow
    for (let left = Math.round(36 * seconds); left > 0; left--) {
      nowMs += 1000 / 36;
      const [t, callbacks] = [nowMs / 1000, [...waiting.values()]];
      const [size, yaw] = [1 + Math.sin(t / 4), 0.02 * Math.sin(2 * t)];
      window.device?.position.set(
        0.01 * size * Math.sin(3 * t),
        1.6,
        0.01 * size * Math.cos(5 * t),
      );
      window.device?.quaternion.set(0, Math.sin(yaw), 0, Math.cos(yaw));
      waiting.clear();
      for (const callback of callbacks) callback(nowMs);
    }
  };
}

async function open(options, hasHeadset) {
  const page = await (await browser.newContext(options)).newPage();
  page.on("pageerror", (error) => seen.errors.push(error.message));
  page.on("request", (request) => seen.requests.push(`${request.method()} ${request.url()}`));
  await page.addInitScript(takeOverTime);
  const emulator = readFileSync(require.resolve("./node_modules/iwer/build/iwer.min.js"), "utf8");
  const start =
    "window.device = new IWER.XRDevice(IWER.metaQuest3); device.installRuntime({ forceInstall: true });";
  if (hasHeadset) await page.addInitScript(`${emulator}\n${start}`);
  await load(page);
  return page;
}

async function load(page) {
  await page.goto(url);
  await page.locator("#choices button").first().waitFor();
}

const play = (page, seconds) => page.evaluate((seconds) => play(seconds), seconds);
const message = (page) => page.locator("#message:visible").textContent();

/** The brightness, 0 to 255, of the view's right edge and of its middle. */
async function look(page, name) {
  await page.evaluate(() => play(1 / 36, true));
  const picture = await page.screenshot({ path: `${folder}/${name}.png` });
  seen[name] = await page.evaluate(
    async (bytes) => {
      const image = await createImageBitmap(new Blob([Uint8Array.from(bytes)]));
      const pen = new OffscreenCanvas(100, 100).getContext("2d");
      pen.drawImage(image, 0, 0, 100, 100);
      return [
        [99, 30],
        [55, 45],
      ].map(([x, y]) => Math.max(...pen.getImageData(x, y, 1, 1).data.slice(0, 3)));
    },
    [...picture],
  );
}

async function save(page, button, name) {
  const [download] = await Promise.all([
    page.waitForEvent("download", { timeout: 0 }),
    page.click(button),
  ]);
  await download.saveAs(`${folder}/${name}`);
}

async function headset() {
  const page = await open({ viewport: { width: 800, height: 600 } }, true);
  const sticks = (walk, turn) =>
    page.evaluate(
      ([walk, turn]) => {
        device.controllers.left.updateAxes("thumbstick", 0, -walk);
        device.controllers.right.updateAxes("thumbstick", turn, 0);
      },
      [walk, turn],
    );
  await play(page, 1);
  await page.click("#enter");
  await page.locator("#enter:enabled").waitFor();
  await play(page, 2);
  await look(page, "entered");
  await sticks(1, 0.6);
  for (
    let i = 0;
    i < 300 && !(await page.evaluate(() => events.some((e) => e.type === "ask")));
    i++
  )
    await play(page, 1);
  await look(page, "asked");
  await page.evaluate(() => {
    const hand = device.controllers.right;
    hand.position.set(0.32, 1.06, -0.4); // in front of the last choice
    hand.quaternion.set(0, 0, 0, 1);
    for (const pulled of [0, 1, 0]) (hand.updateButtonValue("trigger", pulled), play(0.1));
  });
  await play(page, 12);
  await look(page, "moving");
  await sticks(0, 0);
  await play(page, 1.5);
  await look(page, "stopped");
  await page.evaluate(() => (device.recenter(), play(1), device.activeSession.end()));
  await play(page, 1);
  await page.click("summary");
  await save(page, "#save", "ride.csv");
  seen.events = await page.evaluate(() => events);
  seen.stored = await page.evaluate(() => localStorage.length);
}

async function desktop() {
  const page = await open({ viewport: { width: 375, height: 667 } });
  const risk = async () => (await play(page, 2), parseInt(await page.textContent("#risk")));
  seen.risks = [await risk()];
  await look(page, "still");
  await page.getByText("Very sick").click();
  await page.keyboard.down("w");
  await page.mouse.move(150, 400);
  await page.mouse.down();
  await page.mouse.move(250, 390, { steps: 5 });
  await page.mouse.up();
  await play(page, 8);
  await look(page, "moving");
  await page.click("summary");
  await look(page, "details");
  await save(page, "#save", "ride.csv");
  seen.events = await page.evaluate(() => events);
  seen.overflows = await page.evaluate(() =>
    [...document.querySelectorAll("body *")].some(
      (e) => e.getBoundingClientRect().right > innerWidth,
    ),
  );
  await page.evaluate(() => (window.hasRealTime = true));
  await save(page, "#measure", "latency.json");
  for (const act of [null, "#remember", "#new"]) {
    await page.evaluate(() => (document.querySelector("details").open = true));
    await page.getByText("Very sick").click();
    if (act) await page.click(act);
    await load(page);
    seen.risks.push(await risk());
  }
}

async function refusals() {
  const page = await open({}, false);
  await page.click("#enter");
  seen.noHeadset = await message(page);
  await page.route("**/sealegs.wasm", (route) => route.fulfill({ status: 404 }));
  await page.reload();
  seen.noLibrary = await message(page);
  const refusing = await open({}, true);
  await refusing.evaluate(() => {
    navigator.xr.requestSession = () => Promise.reject(new DOMException("", "NotAllowedError"));
  });
  await refusing.click("#enter");
  seen.refused = await message(refusing);
}

try {
  await { headset, desktop, refusals }[visit]();
  console.log(JSON.stringify(seen));
} finally {
  await browser.close();
}
