// The agent has to find where the change goes.
import { ES_MODULES, type Files, nodeTest, pythonTest, type Task } from "./task";

const PAGES = `/** Pages are numbered from 1. */
export function page(items, number, size) {
  const start = (number - 1) * size;
  return items.slice(start, start + size);
}

export function pageCount(items, size) {
  return Math.floor(items.length / size);
}
`;

const shop = (lookUp: string): Files => ({
  "src/users.js": `const USERS = [
  { id: 1, name: "Ada", email: "ada@example.com" },
  { id: 2, name: "Grace", email: "grace@example.com" },
];

export function ${lookUp}(id) {
  return USERS.find((user) => user.id === id);
}

export function getUserCount() {
  return USERS.length;
}
`,
  "src/mail.js": `import { ${lookUp} } from "./users.js";

export const recipient = (id) => \`\${${lookUp}(id).name} <\${${lookUp}(id).email}>\`;
`,
  "src/admin/report.js": `import * as users from "../users.js";

export const report = (id) => \`\${users.${lookUp}(id).name} is one of \${users.getUserCount()}\`;
`,
});

const BASKET = `class Basket:
    def __init__(self, owner, items=[]):
        self.owner = owner
        self.items = items

    def add(self, name, cents):
        self.items.append((name, cents))
`;

export const MEDIUM_TASKS: Task[] = [
  {
    name: "Follow a failing test",
    prompt: "`node test.js` fails. Find out why and fix the code, not the test.",
    files: {
      ...ES_MODULES,
      "src/pages.js": PAGES,
      "test.js": `import assert from "node:assert/strict";
import { page, pageCount } from "./src/pages.js";

const letters = [..."abcde"];
assert.deepEqual(page(letters, 2, 2), ["c", "d"]);
assert.equal(pageCount(letters, 2), 3);
`,
    },
    solution: { "src/pages.js": PAGES.replace("floor", "ceil") },
    test: nodeTest(`import { page, pageCount } from "./src/pages.js";
assert.deepEqual([0, 1, 3, 4, 6, 7].map((length) => pageCount(Array(length), 3)), [0, 1, 1, 2, 2, 3]);
assert.deepEqual(page([..."abcde"], 3, 2), ["e"]);`),
  },
  {
    name: "Rename across files",
    prompt: "Rename the function getUser to findUser, everywhere in this project.",
    files: { ...ES_MODULES, ...shop("getUser") },
    solution: shop("findUser"),
    test: nodeTest(`import * as users from "./src/users.js";
import { recipient } from "./src/mail.js";
import { report } from "./src/admin/report.js";
assert.deepEqual(Object.keys(users), ["findUser", "getUserCount"]);
assert.equal(recipient(1), "Ada <ada@example.com>");
assert.equal(report(2), "Grace is one of 2");`),
  },
  {
    name: "Find a bug from its symptom",
    prompt: "Customers say that a new basket already holds other people's items. Find the cause and fix it.",
    files: {
      "shop/__init__.py": "",
      "shop/basket.py": BASKET,
      "shop/checkout.py": `def total(basket):
    return sum(cents for _, cents in basket.items)
`,
      "shop/sessions.py": `from .basket import Basket

_baskets = {}


def basket_of(customer):
    if customer not in _baskets:
        _baskets[customer] = Basket(customer)
    return _baskets[customer]
`,
    },
    solution: { "shop/basket.py": BASKET.replace("=[]", "=()").replace("= items", "= list(items)") },
    test: pythonTest(`from shop.basket import Basket
from shop.checkout import total
from shop.sessions import basket_of
basket_of("ada").add("tea", 350)
basket_of("grace").add("jam", 200)
assert [total(basket_of(name)) for name in ["ada", "grace", "alan"]] == [350, 200, 0]
assert total(Basket("edsger", [("ink", 90)])) == 90`),
  },
];
