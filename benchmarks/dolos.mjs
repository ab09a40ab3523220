// Every pair of a folder's files as Dolos scores it with its defaults: node dolos.mjs PROJECT FOLDER...
import { readdirSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

const [project, ...folders] = process.argv.slice(2);
const { Dolos } = await import(pathToFileURL(resolve(project, "node_modules/@dodona/dolos-lib/dist/index.js")));
for (const folder of folders) {
  const report = await new Dolos().analyzePaths(readdirSync(folder).map((name) => join(folder, name)));
  const lines = report.allPairs().map((pair) =>
    JSON.stringify({ a: basename(pair.leftFile.path), b: basename(pair.rightFile.path), score: pair.similarity }),
  );
  writeFileSync(`${folder}.dolos`, lines.join("\n"));
}
