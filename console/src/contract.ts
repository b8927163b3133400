// The parts of proto/dlos/v1 that the console reads, as JSON gives them.

export type Decision = "DECISION_PASS" | "DECISION_REWRITE" | "DECISION_BLOCK";
export type Scope = "SCOPE_VALIDATE" | "SCOPE_FEEDBACK" | "SCOPE_REVIEW" | "SCOPE_ADMIN";
export type Span = { start: number; end: number };
export type Place = { source: string; document: string; page: number; heading: string };
export type Citation = { id: string; quote: string; place?: Place };
export type ToolCall = { name: string; arguments: string };
export type Evidence = { id: string; text: string };
export type Scale = { rewrite: number; block: number; fcs: number; rcs: number; sas: number };

export type Caller = {
  key?: { id: string; name: string; scopes: Scope[]; rule_sets: string[] };
  tenant: string;
  rule_sets: string[];
  generates: boolean;
};

export type Finding = Span & {
  axis: string;
  checker: string;
  rule_id: string;
  risk: number;
  message: string;
  quote: string;
  evidence: Citation[];
};
export type Claim = Span & { quote: string; label: string; risk: number; evidence: Citation[]; working: string };
export type Check = { checker: string; status: string; reason: string; elapsed_ms: number };

export type Validation = {
  request_id: string;
  decision: Decision;
  hri: number;
  fcs: number;
  rcs: number;
  sas: number;
  reason: string;
  findings: Finding[];
  claims: Claim[];
  checks: Check[];
  unchecked: { part: string; reason: string }[];
  rule_set: string;
  rule_set_version: string;
  state: string;
  shadow: boolean;
  scale?: Scale;
};

export type Attempt = { output: string; author: string; validation: Validation; note: string };
export type Run = { decision: Decision; final_output: string; reason: string; attempts: Attempt[]; shadow: boolean };

export type Turn = { origin: string; text: string; tool_calls: ToolCall[] };
export type Conversation = { state: string; facts?: Record<string, unknown>; promises: string[]; turns: Turn[] };
export type GivenFeedback = { source: string; accepted: boolean; comment: string; span?: Span; created_at: string };

export type Logged = {
  request_id: string;
  created_at: string;
  key_id: string;
  request?: { output: string; prompt: string; session_id: string; evidence: Evidence[]; tool_calls: ToolCall[] };
  response: Validation;
  conversation?: Conversation;
  checkers: { checker: string; version: string; result?: { changes?: { promises: string[] } } }[];
  models: Record<string, string>;
  replayable: boolean;
  not_replayable_reason: string;
  delivery?: {
    request_ids: string[];
    decision: Decision;
    reason: string;
    final_output: string;
    author: string;
    note: string;
  };
  feedback: GivenFeedback[];
};

export type Summary = {
  request_id: string;
  created_at: string;
  rule_set: string;
  rule_set_version: string;
  decision: Decision;
  hri: number;
  session_id: string;
  excerpt: string;
  rule_ids: string[];
  key_id: string;
};

export type Slice = {
  start: string;
  passed: number;
  rewritten: number;
  blocked: number;
  median_ms: number;
  p95_ms: number;
  facts_unchecked: number;
};
export type Activity = { slices: Slice[]; rules: { rule_id: string; decisions: number }[]; sampled: boolean };
export type Plugin = { name: string; health: string; cause: string; manifest?: { version: string } };
export type ReviewItem = { summary: Summary; random: boolean };

export type Figures = { cost: number; recall: number; false_alarms: number; precision: number };
export type Flip = { request_id: string; before: Decision; after: Decision; accepted?: boolean };
export type Flips = { compared: number; stricter: number; softer: number; examples: Flip[] };
export type Proposal = {
  version: string;
  kind: string;
  summary: string;
  diff: string;
  before?: Figures;
  after?: Figures;
  passes_gate: boolean;
  obstacles: string[];
  flips: Flips;
  created_at: string;
  author: string;
};
export type Activation = { version: string; kind: string; author: string; reason: string; created_at: string };
export type Versions = {
  rule_set: string;
  active_version: string;
  file_version: string;
  shadow_version: string;
  history: Activation[];
  proposals: Proposal[];
  shadow?: Flips;
};
export type FlowState = { name: string; next: string[]; when: string; expects: string[]; forbids: string[] };
export type Flow = { initial: string; states: FlowState[] };
export type Rule = { id: string; message: string; pattern: string; means: string[]; when: string; action: string };
export type Export = { version: string; toml: string; scale: Scale; rules: { policy: Rule[]; flow?: Flow } };

export type Collection = {
  name: string;
  documents: number;
  passages: number;
  triples: number;
  outdated_documents: number;
  fault: string;
};
export type Passage = { place: Place; text: string };
export type Collections = {
  collections: Collection[];
  documents: { name: string; passages: number; triples: number }[];
};
