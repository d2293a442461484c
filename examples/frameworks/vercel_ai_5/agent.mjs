// The Vercel AI SDK before version 7, which has span attributes of its own (ai.*).
import { anthropic } from "@ai-sdk/anthropic";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";
import { shell } from "../workspace.mjs";

const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())] });
provider.register();

const result = streamText({
  model: anthropic("claude-sonnet-4-5"),
  system: "You fix failing tests.",
  prompt: process.argv[2],
  providerOptions: { anthropic: { cacheControl: { type: "ephemeral", ttl: "1h" } } },
  tools: { shell: tool({ inputSchema: z.object({ command: z.string() }), execute: shell }) },
  stopWhen: stepCountIs(12),
  experimental_telemetry: { isEnabled: true, functionId: "fix-tests" },
});
for await (const piece of result.textStream) process.stdout.write(piece);
await provider.shutdown();
