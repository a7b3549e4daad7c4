import { start } from "/.choir/kit/main.js";

await start({
  version: 1,
  pinned: ["files", "terminal", "writer", "runs", "history", "frontends"],
  apps: [],
});
