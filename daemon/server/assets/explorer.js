// Draws the OpenAPI document, and sends requests whose answers show as they arrive. All text goes in as text nodes.

/** @typedef {Record<string, any>} Schema A JSON Schema. */
/** @typedef {Record<string, any>} Route An OpenAPI operation, with its `method` and `path`. */

const EVENTS = "text/event-stream";
/** Of a stream that goes on and on, the page keeps the end. */
const CHARACTERS_KEPT = 500_000;

const [filter, token, about] = ["filter", "token", "about"].map((id) => document.getElementById(id));
/** @type {Record<string, any>} */
const api = await (await fetch("openapi.json")).json();

/** @type {(tag: string, properties: object, ...children: any[]) => any} */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

/** Text with `code` in it. @type {(text?: string) => (string | Node)[]} */
const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));

/** @type {(text?: string) => Node} */
const note = (text) => element("span", { className: "note" }, " ", prose(text));

/** Its content is made when it is first opened, since a schema can contain itself.
 * @type {(properties: object, summary: any[], content: () => Node) => HTMLElement} */
function fold(properties, summary, content) {
  const details = element("details", properties, element("summary", {}, ...summary));
  details.addEventListener("toggle", () => details.append(content()), { once: true });
  return details;
}

// Schemas

/** @type {(schema: Schema) => string} */
const referent = (schema) => schema.$ref.split("/").pop();

/** @type {(schema: Schema) => Schema} */
const resolve = (schema) => (schema.$ref ? resolve(api.components.schemas[referent(schema)]) : schema);

/** @type {(schema: Schema) => Schema[]} */
const choices = (schema) => (schema.oneOf ?? schema.anyOf ?? []).filter((choice) => choice.type !== "null");

/** What may also be null is shown as itself. @type {(schema: Schema) => Schema} */
const plain = (schema) => (choices(schema).length === 1 ? choices(schema)[0] : schema);

/** @type {(given: Schema) => string} */
function typeName(given) {
  const schema = plain(given);
  const { enum: values } = resolve(schema);
  if (values) return values.map((value) => JSON.stringify(value)).join(" | ");
  if (schema.$ref) return referent(schema);
  if (schema.items) return `${typeName(schema.items)}[]`;
  if (schema.allOf) return schema.allOf.map(tagOf).find(Boolean) ?? "object";
  const types = [schema.type ?? []].flat().filter((type) => type !== "null");
  return tagOf(schema) ?? (types.join(" | ") || (choices(schema).length ? "one of" : "any"));
}

/** The field that tells a variant from the others. @type {(schema: Schema) => string | undefined} */
function tagOf(schema) {
  const tag = Object.entries(schema.properties ?? {}).find(([, field]) => field.enum?.length === 1);
  return tag && `{ ${tag[0]}: ${JSON.stringify(tag[1].enum[0])} }`;
}

/** Its fields and its variants. @type {(given: Schema) => [string, Schema, boolean?][]} */
function parts(given) {
  const schema = resolve(plain(given));
  if (schema.items) return parts(schema.items);
  const fields = Object.entries(schema.properties ?? {});
  return [
    ...fields.map(([name, field]) => [name, field, schema.required?.includes(name)]),
    ...(schema.allOf ?? []).flatMap(parts),
    ...choices(schema).map((choice) => ["or", choice]),
  ];
}

/** @type {(name: string, schema: Schema, required?: boolean) => any[]} */
function signature(name, schema, required) {
  const type = element("code", { className: "type" }, typeName(schema));
  const description = schema.description ?? plain(schema).description ?? resolve(plain(schema)).description;
  return [element("code", {}, name, required && "*"), " ", type, note(description)];
}

/** @type {(name: string, schema: Schema, required?: boolean) => Node} */
function drawSchema(name, schema, required) {
  const [line, inside] = [signature(name, schema, required), parts(schema)];
  const content = () => element("div", { className: "fields" }, inside.map((part) => drawSchema(...part)));
  return inside.length ? fold({}, line, content) : element("div", {}, line);
}

/** The least that it takes. @type {(given: Schema) => unknown} */
function sample(given) {
  const schema = resolve(choices(resolve(given))[0] ?? given);
  if (schema.allOf) return Object.assign({}, ...schema.allOf.map(sample));
  const wanted = Object.entries(schema.properties ?? {}).filter(
    ([name]) => schema.required?.includes(name) || name === "prompt",
  );
  const object = Object.fromEntries(wanted.map(([name, field]) => [name, sample(field)]));
  const blanks = { string: "", integer: schema.minimum ?? 0, number: 0, boolean: false, array: [], object };
  return schema.enum?.[0] ?? blanks[[schema.type].flat()[0]] ?? null;
}

// Requests

/** @type {(route: Route, fields: FormData, signal: AbortSignal) => Promise<Response>} */
function send(route, fields, signal) {
  const path = route.path.replace(/{(\w+)}/g, (_, name) => encodeURIComponent(fields.get(`path.${name}`)));
  const url = new URL(path.slice(1), location);
  for (const [name, value] of fields) {
    if (name.startsWith("query.") && value) url.searchParams.set(name.slice("query.".length), value);
  }
  const headers = new Headers(fields.has("body") ? { "Content-Type": "application/json" } : {});
  if (token.value.trim()) headers.set("Authorization", `Bearer ${token.value.trim()}`);
  if (fields.has("events")) headers.set("Accept", EVENTS);
  return fetch(url, { method: route.method, headers, body: fields.get("body"), signal, cache: "no-store" });
}

/** @type {(response: Response, answer: HTMLElement) => Promise<void>} */
async function show(response, answer) {
  if (response.headers.get("Content-Type") !== EVENTS) {
    const [text, isJson] = [await response.text(), response.headers.get("Content-Type")?.includes("json")];
    answer.textContent = isJson ? JSON.stringify(JSON.parse(text), null, 2) : text;
    return;
  }
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const atEnd = answer.scrollTop + answer.clientHeight >= answer.scrollHeight - 1;
    answer.textContent = (answer.textContent + read.value).slice(-CHARACTERS_KEPT);
    if (atEnd) answer.scrollTop = answer.scrollHeight;
  }
}

/** @type {(route: Route) => Node[]} */
function drawInputs(route) {
  const inputs = (route.parameters ?? []).map(({ name, in: place, required, schema, description }) => {
    const input = element("input", { name: `${place}.${name}`, required, spellcheck: false });
    return element("label", {}, signature(name, { ...schema, description }, required), input);
  });
  const body = route.requestBody?.content["application/json"].schema;
  if (body) {
    const value = JSON.stringify(sample(body), null, 2);
    const text = element("textarea", { name: "body", ariaLabel: "Body", value, rows: 5, spellcheck: false });
    inputs.push(drawSchema("body", body), text);
  }
  if (route.responses[200]?.content?.[EVENTS] && route.responses[202]) {
    const box = element("input", { type: "checkbox", name: "events", checked: true });
    inputs.push(element("label", {}, box, " Follow the events"));
  }
  return inputs;
}

/** @type {(route: Route) => Node} */
function drawForm(route) {
  const [status, answer] = [element("output", {}), element("pre", {})];
  const [submit, stop] = [element("button", {}, "Send"), element("button", { type: "button", hidden: true }, "Stop")];
  const form = element("form", {}, drawInputs(route), submit, stop, status, answer);
  form.onsubmit = async (event) => {
    event.preventDefault();
    const request = new AbortController();
    stop.onclick = () => request.abort();
    [submit.disabled, stop.hidden, status.value, answer.textContent] = [true, false, "", ""];
    try {
      const response = await send(route, new FormData(form), request.signal);
      status.value = `${response.status} ${response.statusText}`;
      status.className = response.ok ? "" : "failed";
      await show(response, answer);
    } catch (error) {
      if (!request.signal.aborted) [status.value, status.className] = [error.message, "failed"];
    }
    [submit.disabled, stop.hidden] = [false, true];
  };
  return form;
}

// The page

/** @type {(route: Route) => Node[]} */
function drawResponses(route) {
  return Object.entries(route.responses).flatMap(([status, { description, content }]) => {
    const kinds = Object.entries(content ?? {});
    if (!kinds.length) return element("div", {}, element("code", {}, status), note(description));
    return kinds.map(([kind, { schema }]) => {
      const shown = kind === EVENTS ? schema.properties.data.contentSchema : schema;
      return drawSchema(`${status} ${kind}`, { ...shown, description });
    });
  });
}

/** @type {(route: Route) => HTMLElement} */
function drawRoute(route) {
  const method = element("span", { className: `method ${route.method}` }, route.method);
  const summary = [method, " ", element("code", {}, route.path), note(route.summary)];
  const content = () => {
    // A browser can give a WebSocket no token.
    const form = !route.responses[101] && drawForm(route);
    const description = route.description && element("p", {}, prose(route.description));
    return element("div", {}, description, form, element("h3", {}, "Responses"), drawResponses(route));
  };
  return fold({ className: "route", id: route.operationId }, summary, content);
}

/** @type {(name: string) => HTMLElement} */
function drawType(name) {
  const fields = () => parts({ $ref: name }).map((part) => drawSchema(...part));
  return fold({ className: "route", id: name }, signature("", { $ref: name }), () => element("div", {}, fields()));
}

const routes = Object.entries(api.paths).flatMap(([path, operations]) =>
  Object.entries(operations).map(([method, operation]) => ({ ...operation, method: method.toUpperCase(), path })),
);
const groups = [...Map.groupBy(routes, (route) => route.tags[0])].sort(([one], [other]) => one.localeCompare(other));
const sections = [
  ...groups.map(([tag, own]) => [tag, own.map(drawRoute)]),
  ["WebSocket frames", ["RequestFrame", "ClientFrame", "ServerFrame"].map(drawType)],
].map(([title, rows]) => element("section", {}, element("h2", {}, title), rows));

document.getElementById("version").append(api.info.version);
about.replaceChildren(...prose(api.info.description));
document.querySelector("main").append(...sections);

filter.oninput = () => {
  const words = filter.value.toLowerCase().split(" ");
  for (const section of sections) {
    const rows = [...section.querySelectorAll(".route")];
    for (const row of rows) row.hidden = !words.every((word) => row.firstChild.textContent.toLowerCase().includes(word));
    section.hidden = rows.every((row) => row.hidden);
  }
};
