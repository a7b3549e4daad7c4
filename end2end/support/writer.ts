// Working in Writer.
import { expect } from "@playwright/test";

export const sheet = (writer) => writer.locator(".writer:visible");

export async function append(writer, line, text) {
  await sheet(writer).locator(".cm-line", { hasText: line }).click();
  await writer.page().keyboard.press("End");
  await writer.page().keyboard.type(text);
}

export async function save(writer) {
  await expect(sheet(writer).getByRole("status")).toHaveText("Edited");
  await writer.page().keyboard.press("Control+s");
  await expect(sheet(writer).getByRole("status")).toHaveText("Saved");
}
