// Short names for what the HTTP API answers with. "./task lint-web" makes the namespace API from the OpenAPI description.

type User = API.Whoami;
type Usage = API.Usage;
type SkillCall = API.SkillCall;
type ScopeWindow = API.EventWindow;
type Scope = API.EventScope;
type ScopeChange = API.ScopeChange;
type Limits = API.EventLimits;
type Budget = API.EventBudget;
type ApprovalRule = API.EventApprovalRule;
type Rules = API.EventRules;
type WorkflowStep = API.EventStep;
type Preview = API.Preview;
type Contact = API.Contact;
type Approval = API.Approval;
type Binding = API.EventBinding;
type BrokeredCall = API.BrokeredCall;
type ServerChange = API.EventServerChanged;
type Evidence = API.FindingEvidence;
type RunFinding = API.Finding;
type Activity = API.Activity;
type Delegation = API.Delegation;
type Run = API.Run;
type ToolSchema = API.ModelTool;
type Message = API.ModelMessage;
type Step = API.Step & Required<Pick<API.Step, "request">>;
type Frozen = API.ManifestEntry;
type DelegationDetail = API.Dossier;
type BundleFile = API.FrozenFile;
type FileDrift = API.ManifestFileDrift;
type SkillDrift = API.SkillDrift;
type Drift = API.Drift;
type Verification = API.Verification;
type Replayed = API.Replayed;
type Plan = API.Plan;
type Skill = API.LibrarySkill;
type SkillDetail = API.LibraryDetail;
type Hit = API.LibraryHit;
type Review = API.ReviewReport;
type SkillUsage = API.SkillUsage;
type Installed = API.LibraryInstalled;
type Change = API.LibraryChange;
type Grant = API.LibraryGrantView;
type Agent = API.LibraryAgentView;
type KnownModel = API.KnownModel;
type Access = API.Access;
type ClusterNode = API.Node;
type Cluster = API.Nodes;

type Failure = API.Refusal & { hint?: string };
type Tokens = Pick<API.Usage, "input" | "output" | "cacheRead" | "cacheWrite">;
type Work = API.Run | API.Delegation;
/** A pack or a plugin. */
type Collection = Partial<API.LibraryPlugin> & Partial<API.LibraryPack> & { name: string; status: string };
interface Fact<T> { value: T; source: string }
interface Notice { type: string; run?: string; error?: Failure }

/** What an event holds depends on its type, and newer releases add to both. */
// biome-ignore lint/suspicious/noExplicitAny: each row reads its own type's data, and falls back on a plain row
type Data = any;
interface Entry extends API.Entry { data: Data }
interface Transcript extends API.Transcript { entries: Entry[] }

/** What an offline page carries in place of a server. */
interface Saved {
  run: string; savedAt: string; release: string; cut?: string[];
  entries: Entry[]; answers: Record<string, unknown>; files: Record<string, string>; contents: Record<string, string>;
}

type Child = import("preact").ComponentChildren;
interface Parent { children?: Child }
type Tone = "good" | "bad" | "warn" | "busy" | "skill" | "plain";
