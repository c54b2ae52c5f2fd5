// JSON whose numbers keep their digits, which a double would change.

declare global {
  interface JSON { rawJSON(text: string): unknown }
}

export const exactly = (text: string): Data =>
  JSON.parse(text, (_, value, context?: { source: string }) => (typeof value === "number" && context && String(value) !== context.source ? JSON.rawJSON(context.source) : value));

export const indented = (value: unknown) => JSON.stringify(value, null, 2);
