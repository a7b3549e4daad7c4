// Prints the rows that the benchmarks make, and nothing else unless one fails.
export default class Rows {
  onStdOut(text) {
    process.stdout.write(text);
  }

  onTestEnd(test, { errors }) {
    for (const error of errors) console.error(test.title, error.stack ?? error.message);
  }
}
