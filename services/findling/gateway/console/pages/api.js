// API: the gateway's OpenAPI description, with a command to try for each operation.
import { section, table } from "../core/controls.js";
import { h } from "../core/dom.js";
import { load } from "../core/notices.js";
import { token } from "../core/token.js";

export const title = "API";

const SAMPLES = {
  scene: "@scene.jpg",
  example: "@example.png",
  picture: "@scene.jpg",
  catalog: "shop",
  batch: 1,
};

export function open(signal) {
  const page = h(".page.narrow.stack");
  load(page, signal, async () => reference(await (await fetch("openapi.json", { signal })).json()));
  return page;
}

function reference({ paths, components }) {
  const resolved = (schema) => (schema.$ref ? components.schemas[schema.$ref.split("/").at(-1)] : schema);
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      path,
      method: method.toUpperCase(),
      ...operation,
    })),
  );
  const groups = [...Map.groupBy(operations, ({ tags }) => tags[0])];
  const introduction = h(
    "p.muted",
    "All that this console does, a program can do. A failure has a status of 400 or more, and the body ",
    [h("code", '{"error": "…"}'), ". "],
    ["Tools can read ", h("a", { href: "openapi.json" }, "openapi.json"), "."],
  );
  return [
    h("header", h("h1", "The HTTP API"), introduction),
    groups.map(([tag, own]) =>
      section(
        tag,
        h(
          "ul.card.rows",
          own.map((one) => h("li", entry(one, resolved))),
        ),
      ),
    ),
  ];
}

function entry(operation, resolved) {
  const [inputs, outputs] = [inputsOf(operation, resolved), outputsOf(operation, resolved)];
  const row = ({ name, schema, description, required }) => [
    [h("code", name), required && h("span.badge", "required")],
    h("small", typeOf(schema)),
    description,
  ];
  return h(
    "details.operation",
    h(
      "summary",
      h("b.method", operation.method),
      h("code", operation.path),
      h("span.muted", operation.description),
    ),
    h(
      ".stack",
      h("pre", curl(operation, inputs)),
      inputs.length > 0 && table(["Takes", "Type", "Meaning"], inputs.map(row)),
      outputs.length > 0 && table(["Gives", "Type", "Meaning"], outputs.map(row)),
    ),
  );
}

function inputsOf({ parameters = [], requestBody }, resolved) {
  const form = requestBody && resolved(Object.values(requestBody.content)[0].schema);
  const fields = Object.entries(form?.properties ?? {}).map(([name, schema]) => {
    return { name, schema, description: schema.description, required: form.required?.includes(name) };
  });
  return [...parameters, ...fields];
}

function outputsOf({ responses }, resolved) {
  const schema = Object.values(responses[200]?.content ?? {})[0]?.schema;
  return schema ? members(schema, resolved, "") : [];
}

/** An object's fields, and after each those of any object in it. */
function members(schema, resolved, prefix) {
  return Object.entries(resolved(schema.items ?? schema).properties ?? {}).flatMap(([name, member]) => [
    { name: prefix + name, schema: member, description: member.description },
    ...members(member, resolved, `${prefix}${name}.`),
  ]);
}

function typeOf(schema) {
  if (schema.anyOf) return typeOf(schema.anyOf[0]);
  if (schema.items) return `${typeOf(schema.items)}[]`;
  if (schema.contentMediaType || schema.format === "binary") return "file";
  return schema.enum?.join(" | ") ?? schema.type ?? "object";
}

function curl({ method, path, requestBody }, inputs) {
  const needed = inputs.filter(
    ({ name, required }) => required || (name === "example" && !path.endsWith("inspect")),
  );
  const pairs = needed
    .filter((one) => one.in !== "path")
    .map(({ name }) => `${name}=${SAMPLES[name] ?? name.toUpperCase()}`);
  const url = new URL(`.${path.replace(/{(\w+)}/, (_, name) => name.toUpperCase())}`, location.href);
  const words = ["curl", token.value && '-H "Authorization: Bearer $FINDLING_TOKEN"'];
  if (requestBody) words.push(...pairs.map((pair) => `-F ${pair}`), url);
  else words.push(method !== "GET" && `-X ${method}`, pairs.length > 0 ? `"${url}?${pairs.join("&")}"` : url);
  return words.filter(Boolean).join(" ");
}
