// Writes one self-contained HTML slideshow for each feature, which is one test file.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";

import type { FullConfig, Reporter, Suite, TestCase } from "@playwright/test/reporter";

import { SLIDE_PREFIX } from "./slide";

export interface Slide {
  story: string;
  caption: string;
  /** A data URL. */
  picture: string;
}

function escape(text: string): string {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function slideshow(feature: string, slides: Slide[]): string {
  const figures = slides.map(
    ({ story, caption, picture }) =>
      `<figure hidden><img alt="" src="${picture}">` +
      `<figcaption><small>${escape(story)}</small>${escape(caption)}</figcaption></figure>`,
  );
  const template = readFileSync(new URL("template.html", import.meta.url), "utf8");
  return template.replace(/FEATURE|<!-- slides -->/g, (mark) =>
    mark === "FEATURE" ? escape(feature) : figures.join(""),
  );
}

function slidesOf(test: TestCase): Slide[] {
  return (test.results.at(-1)?.attachments ?? []).flatMap(({ name, contentType, body, path }) => {
    const isFailure = name === "screenshot";
    const picture = isFailure && path ? readFileSync(path) : body;
    if (!picture || !(isFailure || name.startsWith(SLIDE_PREFIX))) return [];
    const caption = isFailure ? "The test failed here" : name.slice(SLIDE_PREFIX.length);
    return {
      story: test.title,
      caption,
      picture: `data:${contentType};base64,${picture.toString("base64")}`,
    };
  });
}

export default class SlideshowReporter implements Reporter {
  private tests: TestCase[] = [];

  constructor(private readonly options: { folder: string }) {}

  onBegin(_config: FullConfig, suite: Suite): void {
    this.tests = suite.allTests();
  }

  onEnd(): void {
    mkdirSync(this.options.folder, { recursive: true });
    for (const file of new Set(this.tests.map((test) => test.location.file))) {
      const feature = basename(file, ".spec.ts");
      const slides = this.tests.filter((test) => test.location.file === file).flatMap(slidesOf);
      if (slides.length > 0)
        writeFileSync(join(this.options.folder, `${feature}.html`), slideshow(feature, slides));
    }
  }

  printsToStdio(): boolean {
    return false;
  }
}
