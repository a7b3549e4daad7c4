export const percentile = (samples, share) =>
  samples.toSorted((one, other) => one - other)[Math.floor(samples.length * share)];
export const median = (samples) => percentile(samples, 0.5);

export function row(work, unit, ours, [peer, theirs], target) {
  const beside = peer ? `${peer}: ${theirs.toFixed(1)} ${unit} | ${(ours / theirs).toFixed(2)}` : " | ";
  console.log(`| ${work} | ${ours.toFixed(1)} ${unit} | ${beside} | ${target} |`);
}

/** All that the page's main thread does for each step and the frame that shows it, in milliseconds. */
export async function costOfFrames(page, count, step) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable");
  const spent = async () =>
    (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration")
      .value * 1000;
  const costs = [];
  for (let frame = 0; frame < count; frame++) {
    const before = await spent();
    await step(frame);
    await devtools.send("Runtime.evaluate", {
      expression: "new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))",
      awaitPromise: true,
    });
    costs.push((await spent()) - before);
  }
  return costs;
}
