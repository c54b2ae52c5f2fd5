// The shapes that the HTTP API answers with, as far as the pages read them.

interface Failure { code: string; message: string; hint?: string }
interface User { name: string; user?: string; role: "viewer" | "operator" | "admin"; release: string; model?: string; workspace?: string }
interface Tokens { input: number; output: number; cacheRead?: number; cacheWrite?: number }
interface Usage extends Tokens { requests: number; unmetered?: number; estimatedTokens?: number; cost?: number; priced?: number }

interface SkillCall {
  seq: number; time: string; name: string; outcome: string; invocation: string;
  code?: string; revision?: string; legacy?: string; operator?: boolean; requiredBy?: string;
  resource?: string; query?: string; page?: number; reason?: string;
}

interface ScopeWindow { from?: string; until?: string; zone?: string; days?: string[]; hours?: string }
interface Scope { allow: string[]; deny?: string[]; window?: ScopeWindow; rate?: number }
interface ScopeChange { time: string; deny?: string[]; until?: string; rate?: number; actor?: string }
interface Limits { tokens?: number; cost?: number; requests?: number; timeMs?: number; delegations?: number }
interface Budget extends Limits { perDelegation?: Limits; reserve?: number; reserveFor?: string[] }
interface ApprovalRule { tool: string; command?: string; http?: string }
interface Rules { writable?: boolean; scope?: Scope; budget?: Budget; approvals?: { require?: ApprovalRule[]; timeoutMs?: number } }
/** What it needs and comes after are the ids of delegations. */
interface WorkflowStep { id: string; needs?: string[]; after?: string[] }
interface Preview {
  workspace: string; sandbox: string; model?: string; rules: Rules;
  steps?: (WorkflowStep & { delegation: string; agentId: string })[]; agents: { id: string }[] | null;
}

interface Contact { host: string; port: number; allowed: boolean; code?: string; attempts: number; failed?: number; lastAt: string; seq: number }
interface Approval {
  request: number; tool: string; arguments: string; rule: ApprovalRule; askedAt: string; deadline: string;
  verdict: string; decidedAt?: string; actor?: string; reason?: string;
}
interface Binding { name: string; skill?: string; server?: string; integration?: string; withheld?: string }
interface BrokeredCall { seq: number; integration: string; command: string; refused?: string; status?: number; code?: string }
interface ServerChange { server: string; changed?: string[]; removed?: string[]; added?: string[] }

interface Evidence { delegation: string; session: string; seq: number; tool: string; arguments: string; quote: string }
/** What an agent reported. A Finding is what a scan of a skill found. */
interface RunFinding {
  id: string; title: string; severity: string; place: string; cwe: string; remedy: string; detail: string;
  status: string; note: string; actor: string; evidence: Evidence[];
}

interface Activity {
  sessionId: string; worker?: string; model?: string; sandbox?: string; usage: Usage;
  loadedSkills: string[]; skillCalls?: SkillCall[]; toolCalls: number; failedCalls: number;
  narrowings?: { tools: string[] | null; skills?: string[] }[]; compactions?: number;
  output?: { files?: string[]; skipped?: string[] };
  secrets?: Binding[]; brokeredCalls?: BrokeredCall[]; mcpChanges?: ServerChange[]; connections?: Contact[]; approvals?: Approval[];
}

interface Turn { question: string; status?: string; result?: string; error?: Failure }
interface Work { status: string; reason?: string; result: string; error?: Failure; startedAt?: string; endedAt?: string; turns?: Turn[] }

interface Delegation extends Activity, Work {
  id: string; agentId: string; parent?: string; task: string; step?: WorkflowStep; grantedSkills: number;
  snapshot?: { manifest?: string; profile?: string }; notes?: string[]; legacy?: { loaded?: string[] };
}

interface Run extends Work {
  id: string; objective: string; model?: string; scripted?: boolean; sandbox?: string; actor?: string; client?: string; server?: string; stranded?: Failure;
  workspace?: { path: string; commit?: string };
  imported?: { format: string; partial?: boolean; notes?: string[] };
  secrets?: string[]; rules?: Rules; scopeNarrowings?: ScopeChange[]; workedMs?: number; findings?: RunFinding[] | null;
  actions: Record<string, { possible: boolean }>; usage: Usage; root?: Activity; delegations: Delegation[];
}

/** An event in a transcript. Its data depends on its type, and newer releases add to both. */
// biome-ignore lint/suspicious/noExplicitAny: each row reads its own type's data, and falls back on a plain row
interface Entry { n: number; session: string; seq: number; time: string; type: string; cursor: string; data: any; clipped?: boolean }
interface Transcript { total: number; cursor: string; entries: Entry[] }

interface ToolSchema { name: string; description: string; parameters: unknown }
interface ModelSettings { provider: string; name: string }
interface Call { callId: string; name: string; arguments: string }
interface Message { role: string; text: string; calls?: Call[]; reasoning?: { text: string }[]; callId?: string; isError?: boolean }
interface Step {
  step: string; recorded: string; rebuilt: string;
  request: { model: ModelSettings; system: string; tools: ToolSchema[] | null; messages?: Message[] };
}

interface Frozen { name: string; description: string; revision: string }
interface DelegationDetail {
  delegation: Delegation; loadedSkillsMd: string; manifest?: { skills: Frozen[] | null };
  profile?: { prompt: string; model: ModelSettings; tools: ToolSchema[] | null };
}
interface BundleFile { path: string; size: number; executable: boolean }
interface FileDrift { path: string; change: string; diff: string }
interface SkillDrift { name: string; change: string; ungranted?: boolean; reason?: string; files?: FileDrift[] }
interface Drift { drifted: boolean; agentGone?: string; profile?: FileDrift[]; skills: SkillDrift[] | null }
interface Verification {
  ok: boolean; open: boolean; events: number; sessions: number; objects: number; snapshots: number;
  signer?: string; damage?: { session: string; seq: number; reason: string }[];
}
interface Replayed { ok: boolean; requests: number; matched: number; foreign?: number }
interface Plan { steps: { delegation?: string; agentId: string; action: string; unknownOutcome?: Call[] }[] | null; secrets?: string[] }

interface Diagnostic { code: string; severity: string; message: string }
interface Skill {
  id?: string; name: string; description: string; path: string; revision: string; status: string;
  source?: string; diagnostics: Diagnostic[] | null;
}
interface SkillDetail extends Skill {
  grantedTo: string[] | null; namesakes?: Skill[]; body?: string; files?: string[]; license?: string;
  allowedTools?: string[] | null; requiredSecrets?: { name: string }[]; explicitOnly?: boolean;
}
interface Hit { name: string; description: string; source: string; why: string }
interface Finding { rule: string; severity: string; file: string; line: number; message: string; remedy: string; evidence?: string }
interface Review { findings: Finding[] | null; notAssessed: string[] | null }
interface SkillUsage {
  delegations?: { run: string; delegation: string; agentId: string; startedAt?: string; revision: string; loaded: boolean }[];
}
interface Installed { name: string; replaced: boolean; findings: Finding[] | null; warnings?: Failure[] }
interface Change { warnings?: Failure[] }
interface Grant { name: string; grantedAt: string; description?: string; revision?: string; source?: string; error?: Failure }
interface Agent {
  id: string; description: string; prompt?: string; model?: string; file: string; extends?: string; status: string;
  error?: Failure; packs: string[] | null; skills: Grant[] | null; notes?: string[];
}
/** A pack or a plugin. Only a plugin has an id. */
interface Collection { id?: string; name: string; version?: string; description?: string; status: string; problem?: string; skills: string[] | null }
interface Fact<T> { value: T; source: string }
interface KnownModel {
  name: string; default?: boolean; silent?: boolean;
  contextWindow?: Fact<number>; outputLimit?: Fact<number>; efforts?: Fact<string[]>; price?: Fact<Tokens>;
}
interface Access { owner?: string; shares: { user: string; steer?: boolean }[]; right: "read" | "steer" | "share"; warning?: Failure }
interface ClusterNode {
  name: string; role: string; release?: string; startedAt: string; slots: number; busy: number; draining?: boolean;
  labels?: string[]; can?: string[]; sandbox?: string; signer?: string;
}
interface Cluster { clustered: boolean; nodes: ClusterNode[]; signers: { fingerprint: string; name: string; registeredAt: string }[]; warnings?: Failure[] }
interface Notice { type: string; run?: string; error?: Failure }

/** What an offline page carries in place of a server. */
interface Saved {
  run: string; savedAt: string; release: string; cut?: string[];
  entries: Entry[]; answers: Record<string, unknown>; files: Record<string, string>; contents: Record<string, string>;
}

type Child = Node | string | number | false | null | undefined | Child[];
type Props = Record<string, string | number | boolean | undefined | ((event: never) => unknown)>;

/** One showing of a page. Its signal ends when the reader leaves. */
interface Visit { params: string[]; query: URLSearchParams; signal: AbortSignal }
interface Page { title: string; node: HTMLElement; shown?: () => void }
type Route = [RegExp, (visit: Visit) => Promise<Page>];
