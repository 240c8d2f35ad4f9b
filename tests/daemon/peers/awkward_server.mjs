// An MCP server whose tools are valid MCP, but which some provider would refuse as they are.
// Its argument is the number of ordinary tools to add.

import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const text = { type: "string" };

// With 200 tools, this length passes the share of a small window but not of a large one, where their number decides.
const description = "Does a thing. ".repeat(15);

const schemas = {
  picture: {},
  failure: { properties: {} },
  tuple: {
    $schema: "http://json-schema.org/draft-07/schema#",
    properties: { point: { type: "array", items: [{ type: "number" }, text], additionalItems: false } },
  },
  bare_array: { properties: { list: { type: "array" }, inner: { anyOf: [{ type: "array" }, text] } } },
  odd_names: { properties: { $filter: text, "page[size]": text }, required: ["$filter"] },
  either: { anyOf: [{ properties: { id: text }, required: ["id"] }, { properties: { name: text } }] },
  tree: {
    properties: { root: { $ref: "#/definitions/node" } },
    definitions: { node: { type: "object", properties: { children: { type: "array", items: { $ref: "#" } } } } },
  },
  "a.name/with signs and far more characters than any provider allows in a name": { properties: { text } },
};
for (let number = 0; number < Number(process.argv[2]); number++) {
  schemas[`plain_${number}`] = { properties: { text } };
}

const server = new Server({ name: "odd", version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({
  tools: Object.entries(schemas).map(([name, schema]) => ({
    name,
    description,
    inputSchema: { type: "object", ...schema },
  })),
}));
server.setRequestHandler(CallToolRequestSchema, ({ params }) => ({
  isError: params.name === "failure",
  content: [
    { type: "text", text: "Here it is." },
    { type: "image", mimeType: "image/png", data: PNG },
  ],
}));
await server.connect(new StdioServerTransport());
