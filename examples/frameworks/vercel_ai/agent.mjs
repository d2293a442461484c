// The Vercel AI SDK, from version 7, where telemetry is an integration that speaks the GenAI conventions.
import { openai } from "@ai-sdk/openai";
import { OpenTelemetry } from "@ai-sdk/otel";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { generateText, registerTelemetry, stepCountIs, tool } from "ai";
import { z } from "zod";
import { shell } from "../workspace.mjs";

const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())] });
provider.register();
registerTelemetry(new OpenTelemetry({ usage: true, providerMetadata: true }));

const { text } = await generateText({
  model: openai("gpt-5-mini"),
  prompt: process.argv[2],
  tools: { shell: tool({ inputSchema: z.object({ command: z.string() }), execute: shell }) },
  stopWhen: stepCountIs(12),
  telemetry: { functionId: "fix-tests" },
});
console.log(text);
await provider.shutdown();
