// Files that leave the console, and files that come in.

export function download(name: string, parts: string[], type: string) {
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(new Blob(parts, { type }));
  anchor.download = name;
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
}

/** Excel needs the byte order mark. */
export function downloadSheet(name: string, rows: (string | number)[][]) {
  download(name, ["\ufeff", ...rows.map((row) => `${row.map(cell).join(",")}\r\n`)], "text/csv");
}

/** A spreadsheet would run a cell that starts as a formula does. Some start one at each line break or semicolon, too. */
function cell(value: string | number) {
  const text = String(value).replace(/\p{Cc}/gu, " ");
  return `"${text.replace(/(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'").replaceAll('"', '""')}"`;
}

export const base64Of = (file: File) =>
  new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split("base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name}: ${reader.error?.message}`));
    reader.readAsDataURL(file);
  });
