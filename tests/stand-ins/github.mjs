// The part of GitHub's REST API that Choir uses, over the git host's real repositories. Lists have
// two items a page, so that paging is always met. The bot cannot push where the name has "closed".
//
//   POST /github/issue    {number, title, body}
//   POST /github/comment  {login, association, body, review?} on the first pull request
//   POST /github/close    closes it
//   POST /github/pulls    gives every pull request, with its comments and notes
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";

export const BOT_TOKEN = "ghp_bot8c41e7d2";
const BOT = { login: "choir-bot", type: "User" };
const NOT_FOUND = [404, { message: "Not Found" }];
const [issues, pulls] = [new Map(), []];
let lastId = 9000;

const invalid = (message) => [422, { message: "Validation Failed", errors: [{ message }] }];
const said = (user, author_association, rest) => ({ id: (lastId += 1), user, author_association, ...rest });

export function githubControl({ path, body }) {
  if (path === "/issue") issues.set(String(body.number), body);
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
  const ahead = execFileSync("git", ["rev-list", `${body.base}..${body.head}`], { cwd: bare });
  if (ahead.length === 0) return invalid("No commits between them");
  const number = 100 + pulls.length;
  const html_url = `${origin}/${repository}/pull/${number}`;
  pulls.push({ ...body, number, html_url, state: "open", user: BOT, comments: [], reviews: [], notes: [] });
  return [201, pulls.at(-1)];
}

export function github(request) {
  const { method, path, query, headers, body, folder } = request;
  if (!headers["user-agent"]) return [403, { message: "A User-Agent header is required" }];
  if (headers.authorization !== `Bearer ${BOT_TOKEN}`) return [401, { message: "Bad credentials" }];
  if (path === "/user") return [200, BOT];
  const [, , owner, name, ...rest] = path.split("/");
  const [bare, pull] = [
    join(folder, owner, `${name}.git`),
    pulls.find((one) => String(one.number) === rest[1]),
  ];
  if (!existsSync(bare)) return NOT_FOUND;
  switch (`${method} ${rest.join("/").replaceAll(/\d+/g, "N")}`) {
    case "GET ":
      return [200, { default_branch: "main", permissions: { push: !name.includes("closed") } }];
    case "GET issues/N":
      return issues.has(rest[1]) ? [200, issues.get(rest[1])] : NOT_FOUND;
    case "GET pulls":
      return [200, pulls.filter((one) => `${owner}:${one.head}` === query.get("head"))];
    case "POST pulls":
      return open(`${owner}/${name}`, bare, request);
    case "GET pulls/N":
      return [200, pull];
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
