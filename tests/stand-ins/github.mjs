// The part of GitHub's REST API that Choir uses, over the git host's real repositories. Lists have
// two items a page, so that paging is always met. The bot cannot push where the name has "closed",
// and its token cannot where it has "readonly". An old name is redirected, and a 304 costs no call.
// The git host's own token is that of the person "octo".
//
//   POST /github/issue    {number, title, body}
//   POST /github/comment  {login, association, body, review?} on the first pull request
//   POST /github/check    {name, conclusion, log} a job of Actions, on its newest commit
//   POST /github/rename   {from, to} renames a repository
//   POST /github/calls    gives {counted, free}
//   POST /github/close    closes it
//   POST /github/pulls    gives every pull request, with its comments and notes
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";

export const BOT_TOKEN = "ghp_bot8c41e7d2";
const BOT = { login: "choir-bot", type: "User" };
const NOT_FOUND = [404, { message: "Not Found" }];
const [issues, pulls, jobs] = [new Map(), [], []];
const git = (cwd, ...words) => execFileSync("git", words, { cwd, encoding: "utf8" }).trim();
let lastId = 9000;
const calls = { counted: 0, free: 0 };
export const newNames = new Map();

const invalid = (message) => [422, { message: "Validation Failed", errors: [{ message }] }];
const said = (user, author_association, rest) => ({ id: (lastId += 1), user, author_association, ...rest });

export function githubControl({ path, body, folder }) {
  if (path === "/calls") return [200, calls];
  if (path === "/rename") {
    mkdirSync(dirname(join(folder, body.to)), { recursive: true });
    renameSync(join(folder, `${body.from}.git`), join(folder, `${body.to}.git`));
    newNames.set(body.from, body.to);
  }
  if (path === "/issue") issues.set(String(body.number), body);
  if (path === "/check")
    jobs.push({ ...body, id: (lastId += 1), sha: git(pulls[0].bare, "rev-parse", pulls[0].head) });
  if (path === "/close") pulls[0].state = "closed";
  if (path === "/comment") {
    const rest = body.review ? { state: body.review } : { path: "README.md", line: 1 };
    const one = said({ login: body.login, type: "User" }, body.association, { body: body.body, ...rest });
    pulls[0][body.review ? "reviews" : "comments"].push(one);
  }
  return [200, pulls];
}

function paged(all, { origin, path, query }) {
  const page = Number(query.get("page") ?? 1);
  const link = `<${origin}/api/v3${path}?page=1>; rel="first", <${origin}/api/v3${path}?page=${page + 1}>; rel="next"`;
  return [200, all.slice(page * 2 - 2, page * 2), all.length > page * 2 ? { link } : {}];
}

function open(repository, bare, { body, origin }) {
  if (pulls.some((pull) => pull.head === body.head)) return invalid("A pull request already exists");
  if (!body.title || body.title.length > 256 || body.body.length > 65_536) return invalid("It is too long");
  if (!git(bare, "rev-list", `${body.base}..${body.head}`)) return invalid("No commits between them");
  const number = 100 + pulls.length;
  const html_url = `${origin}/${repository}/pull/${number}`;
  const files = git(bare, "diff", "--name-only", `${body.base}...${body.head}`).split("\n");
  pulls.push({
    ...body,
    bare,
    files,
    number,
    html_url,
    state: "open",
    user: BOT,
    comments: [],
    reviews: [],
    notes: [],
  });
  return [201, pulls.at(-1)];
}

function logOf(job) {
  const lines = [job.log, "##[error]Process completed with exit code 1.", "Cleaning up orphan processes"];
  return Buffer.from(lines.map((line) => `2026-01-01T00:00:00.0000000Z ${line}\n`).join(""));
}

const checkRun = ({ id, name, conclusion }) => ({
  id,
  name,
  conclusion,
  status: "completed",
  output: { title: null, summary: null, text: null },
  app: { slug: "github-actions" },
});

export function github(request) {
  const [status, body, headers] = answer(request);
  const etag = `W/"${createHash("sha256")
    .update(JSON.stringify([body, headers]))
    .digest("hex")}"`;
  const isKnown = request.method === "GET" && status === 200 && request.headers["if-none-match"] === etag;
  calls[isKnown ? "free" : "counted"] += 1;
  return isKnown ? [304, Buffer.alloc(0), { etag }] : [status, body, { ...headers, etag }];
}

function answer(request) {
  const { method, path, query, headers, body, folder } = request;
  if (!headers["user-agent"]) return [403, { message: "A User-Agent header is required" }];
  if (path.startsWith("/logs/")) return [200, logOf(jobs.find((job) => path === `/logs/${job.id}`))];
  const user = {
    [`Bearer ${BOT_TOKEN}`]: BOT,
    [`Bearer ${process.argv[3]}`]: { login: "octo", type: "User" },
  }[headers.authorization];
  if (!user) return [401, { message: "Bad credentials" }];
  if (path === "/user") return [200, user];
  if (path === "/user/repos")
    return paged(
      readdirSync(folder, { recursive: true })
        .filter((one) => /^[^/]+\/[^/]+\.git$/.test(one))
        .toSorted()
        .map((one) => ({ full_name: one.slice(0, -4) })),
      request,
    );
  const [, , owner, name, ...rest] = path.split("/");
  const [bare, pull] = [
    join(folder, owner, `${name}.git`),
    pulls.find((one) => String(one.number) === rest[1]),
  ];
  if (newNames.has(`${owner}/${name}`)) {
    const moved = path.replace(`${owner}/${name}`, newNames.get(`${owner}/${name}`));
    const location = `${request.origin}/api/v3${moved}?${query}`;
    return [method === "GET" ? 301 : 307, { message: "Moved Permanently" }, { location }];
  }
  if (!existsSync(bare)) return NOT_FOUND;
  switch (`${method} ${rest.join("/").replaceAll(/[\da-f]{40}|\d+/g, "N")}`) {
    case "GET ":
      return [
        200,
        {
          full_name: `${owner}/${name}`,
          default_branch: "main",
          permissions: { push: !name.includes("closed") },
        },
      ];
    case "GET issues/N":
      return issues.has(rest[1]) ? [200, issues.get(rest[1])] : NOT_FOUND;
    case "GET pulls":
      return [200, pulls.filter((one) => `${owner}:${one.head}` === query.get("head"))];
    case "POST pulls":
      return open(`${owner}/${name}`, bare, request);
    case "GET pulls/N":
      return [
        200,
        { ...pull, merged: false, head: { ref: pull.head, sha: git(bare, "rev-parse", pull.head) } },
      ];
    case "GET commits/N/status":
      return [200, { state: "pending", statuses: [] }];
    case "GET commits/N/check-runs":
      return [200, { check_runs: jobs.filter((job) => job.sha === rest[1]).map(checkRun) }];
    case "GET actions/jobs/N/logs":
      return [302, {}, { location: `${request.origin}/api/v3/logs/${rest[2]}` }];
    case "GET pulls/N/comments":
    case "GET pulls/N/reviews":
      return paged(pull[rest[2]], request);
    case "POST pulls/N/comments/N/replies":
      pull.comments.push(said(BOT, "COLLABORATOR", { ...body, in_reply_to_id: Number(rest[3]) }));
      return [201, pull.comments.at(-1)];
    case "GET issues/N/comments":
      return paged(pull.notes, request);
    case "POST issues/N/comments":
      pull.notes.push(said(BOT, "COLLABORATOR", body));
      return [201, pull.notes.at(-1)];
    default:
      return NOT_FOUND;
  }
}
