import { test } from "../support/fixtures";
import { mainJob } from "../support/main-job";

test.use({ inDarkToo: false });

test("sign in, give the agent a task, review it and undo it", ({ visitor, model, slide, consoleErrors }) =>
  mainJob(visitor, model, slide, consoleErrors));
