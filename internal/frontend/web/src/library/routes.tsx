// The library's pages.

import type { Route } from "../ui/shell";
import { AgentPage } from "./agent";
import { AgentsPage } from "./agents";
import { IntegrationsPage } from "./integrations";
import { ModelsPage } from "./models";
import { PacksPage } from "./packs";
import { SkillPage } from "./skill";
import { SkillsPage } from "./skills";

export const libraryRoutes: Route[] = [
  [/^\/library(?:\/skills)?$/, (visit) => <SkillsPage key={visit} />],
  [/^\/library\/skills\/([^/]+)$/, (visit, name = "") => <SkillPage key={visit} name={name} />],
  [/^\/library\/agents$/, () => <AgentsPage />],
  [/^\/library\/agents\/([^/]+)$/, (visit, id = "") => <AgentPage key={visit} id={id} />],
  [/^\/library\/packs$/, () => <PacksPage />],
  [/^\/library\/integrations$/, () => <IntegrationsPage />],
  [/^\/library\/models$/, (visit) => <ModelsPage key={visit} />],
];
