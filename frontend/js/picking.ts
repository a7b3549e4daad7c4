// Files and folders from the person's machine, as one flat list.
export interface Picked {
  path: string;
  /** Both are missing for an empty folder. */
  file?: File;
  size?: number;
}

function picked(path: string, file: File): Picked {
  return { path, file, size: file.size };
}

async function walk(entry: FileSystemEntry): Promise<Picked[]> {
  const path = entry.fullPath.slice(1);
  if (entry.isFile)
    return [
      picked(path, await new Promise((found, failed) => (entry as FileSystemFileEntry).file(found, failed))),
    ];
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const children: FileSystemEntry[] = [];
  // A reader gives a hundred at a time, and then none.
  for (let before = -1; before < children.length;) {
    before = children.length;
    children.push(
      ...(await new Promise<FileSystemEntry[]>((found, failed) => reader.readEntries(found, failed))),
    );
  }
  return children.length === 0 ? [{ path }] : (await Promise.all(children.map(walk))).flat();
}

export async function pickDropped(data: DataTransfer): Promise<Picked[]> {
  const each = [...data.items].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    if (entry?.isDirectory) return walk(entry);
    return file ? [picked(file.name, file)] : [];
  });
  return (await Promise.all(each)).flat();
}

export async function pickChosen(files: FileList): Promise<Picked[]> {
  return [...files].map((file) => picked(file.webkitRelativePath || file.name, file));
}
