export const percentile = (samples, share) =>
  samples.toSorted((one, other) => one - other)[Math.floor(samples.length * share)];
export const median = (samples) => percentile(samples, 0.5);

export function row(work, unit, ours, [peer, theirs], target) {
  const beside = peer ? `${peer}: ${theirs.toFixed(1)} ${unit} | ${(ours / theirs).toFixed(2)}` : " | ";
  console.log(`| ${work} | ${ours.toFixed(1)} ${unit} | ${beside} | ${target} |`);
}

const SCRIPT_AND_LAYOUT = ["ScriptDuration", "RecalcStyleDuration", "LayoutDuration"];

/** For each step and the frame that shows it: the milliseconds of script and layout, and of all that the main thread does. */
export async function costOfFrames(page, count, step) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable");
  const spent = async () => {
    const { metrics } = await devtools.send("Performance.getMetrics");
    const sum = (names) =>
      metrics.reduce((total, { name, value }) => total + (names.includes(name) ? value * 1000 : 0), 0);
    return [sum(SCRIPT_AND_LAYOUT), sum(["TaskDuration"])];
  };
  const costs = [[], []];
  for (let frame = 0; frame < count; frame++) {
    const before = await spent();
    await step(frame);
    await devtools.send("Runtime.evaluate", {
      expression: "new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))",
      awaitPromise: true,
    });
    (await spent()).forEach((after, kind) => costs[kind].push(after - before[kind]));
  }
  return costs;
}

/** The milliseconds between frames, while the browser itself scrolls down at a point. */
export async function framesOfScroll(page, { x, y }, pixelsASecond, seconds) {
  await page.evaluate(() => {
    const times = (window.frameTimes = []);
    const note = (time) => window.frameTimes === times && times.push(time) && requestAnimationFrame(note);
    requestAnimationFrame(note);
  });
  const devtools = await page.context().newCDPSession(page);
  const gesture = {
    x,
    y,
    speed: pixelsASecond,
    yDistance: -pixelsASecond * seconds,
    gestureSourceType: "mouse",
  };
  await devtools.send("Input.synthesizeScrollGesture", gesture);
  const times = await page.evaluate(() => [window.frameTimes, delete window.frameTimes][0]);
  return times.slice(1).map((time, at) => time - times[at]);
}
