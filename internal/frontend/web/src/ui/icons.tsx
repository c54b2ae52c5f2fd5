// Line icons on a grid of 16.

const ring = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2";

const paths = {
  logo: "M6 3.5H3.5v9H6M10 3.5h2.5v9H10M8 7.7v.6",
  done: `${ring}M5.5 8.2l1.8 1.8 3.2-3.6`,
  failed: `${ring}M6 6l4 4M10 6l-4 4`,
  working: "M8 2a6 6 0 1 1-6 6",
  waiting: `${ring}M8 5v3l2 1.5`,
  paused: `${ring}M6.5 6v4M9.5 6v4`,
  off: `${ring}M3.8 12.2l8.4-8.4`,
  info: `${ring}M8 7.5V11M8 5.2v.1`,
  warning: "M8 2.3 14.2 13H1.8zM8 6.5v3M8 11.2v.1",
  skill: "M8 1.8 13.5 5v6L8 14.2 2.5 11V5zM2.7 5.1 8 8.1l5.3-3M8 8.1V14",
  root: "M6 2h4v3.5H6zM8 5.5V8M4 10.5V8h8v2.5M2 10.5h4V14H2zM10 10.5h4V14h-4z",
  agent: "M3 5.5h10V13H3zM8 2.5v3M6 8.5v1M10 8.5v1",
  person: "M8 2.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5M3 13.5c0-2.5 2.2-4 5-4s5 1.5 5 4",
  file: "M4 2h5l3.5 3.5V14H4zM9 2v3.5h3.5",
  result: "M3.5 14V2.5h9l-2 3 2 3h-9",
  terminal: "M3 4.5 6.5 8 3 11.5M8.5 12H13",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.3 10.3l3.2 3.2",
  eye: "M1.5 8C3 5 5.3 3.5 8 3.5S13 5 14.5 8C13 11 10.7 12.5 8 12.5S3 11 1.5 8M8 6.2a1.8 1.8 0 1 0 0 3.6 1.8 1.8 0 0 0 0-3.6",
  shield: "M8 1.8 13 3.5V8c0 3-2 5-5 6.2C5 13 3 11 3 8V3.5zM5.8 7.8l1.6 1.6 2.8-3",
  plus: "M8 3v10M3 8h10",
  close: "M4 4l8 8M12 4l-8 8",
  play: "M5 3v10l8-5z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  stop: "M4 4h8v8H4z",
  back: "M10 3.5 5.5 8l4.5 4.5",
  forward: "M6 3.5 10.5 8 6 12.5",
  download: "M8 2.5v8M4.8 7.5 8 10.7l3.2-3.2M3 13.5h10",
  upload: "M8 11V3M4.8 6 8 2.8 11.2 6M3 13.5h10",
  repeat: "M13 8a5 5 0 1 1-1.7-3.8M12 1.8v3H9",
  theme: `${ring}M8 2v12M8 5h3M8 8h4M8 11h3`,
  leave: "M6.5 2.5H3v11h3.5M7 8h7M11.2 5.2 14 8l-2.8 2.8",
  bug: "M4.8 6h6.4v4.3a3.2 3.2 0 0 1-6.4 0zM6 6V4.5a2 2 0 0 1 4 0V6M2 9h2.8M11.2 9H14M2.5 4.8 4.8 6.5M13.5 4.8l-2.3 1.7M2.7 13.3l2.4-1.7M13.3 13.3l-2.4-1.7",
  key: "M5.2 8.2a2.8 2.8 0 1 0 0 5.6 2.8 2.8 0 0 0 0-5.6M7.2 9l6.3-6.3M11.3 4.9l2 2",
  globe: `${ring}M2 8h12M8 2c-3.2 3.3-3.2 8.7 0 12 3.2-3.3 3.2-8.7 0-12`,
  narrow: "M2.5 3h11L9.5 8.3V13l-3-1.5V8.3z",
  gauge: "M3.3 12.5a6 6 0 1 1 9.4 0M8 9l2.5-3",
  plug: "M6 2v3M10 2v3M4 5h8v2.5a4 4 0 0 1-8 0zM8 11.5V14",
  edit: "M3 13l.6-2.8 7-7 2.2 2.2-7 7zM9.4 4.4l2.2 2.2",
  dot: "M8 6.8a1.2 1.2 0 1 0 0 2.4 1.2 1.2 0 0 0 0-2.4",
};

export type IconName = keyof typeof paths;

export const Icon = ({ name }: { name: IconName }) => <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true"><path d={paths[name]} /></svg>;
