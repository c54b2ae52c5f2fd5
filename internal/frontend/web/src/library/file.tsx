// One file of a skill, with the scan's findings marked in it, and the form that changes it.

import { useLayoutEffect, useState } from "preact/hooks";
import { note, useQuery } from "../lib/address";
import { filePath, post } from "../lib/api";
import { Button, Form, toast, warnOf } from "../ui/actions";
import { Ask, Dialog, show } from "../ui/dialog";
import { Check, drafts, exact, Field, useFields } from "../ui/fields";
import { Badge, Fetched, Mono, Verbatim } from "../ui/parts";
import { Contents, useContent } from "../ui/viewer";
import { useWaiver } from "./findings";

/** route is the skill's in the API. */
export interface Opened { route: string; skill: SkillDetail; changed: () => void }

function Marked({ text, findings }: { text: string; findings: API.ScanFinding[] }) {
  const wanted = useQuery("line");
  useLayoutEffect(() => void document.querySelector(`dialog [data-line="${CSS.escape(wanted)}"]`)?.scrollIntoView({ block: "center" }), []);
  const at = Map.groupBy(findings, ({ line }) => Math.max(1, line));
  return (
    <Verbatim>
      {text.split(/(?<=\n)/).map((line, i) => {
        const found = at.get(i + 1);
        if (!found) return line;
        return (
          <span class="flagged" data-line={i + 1}>
            <mark class="quoted">{line.trimEnd()}</mark>
            {found.map(({ severity, message }) => <span class="words"><Badge tone="bad">{severity}</Badge>Line {i + 1}: {message}</span>)}
          </span>
        );
      })}
    </Verbatim>
  );
}

const draftOf = (route: string, path: string) => `${route} ${path}`;

/** With no path, it adds a file. */
function Editor({ route, skill, changed, path, text, close }: Opened & { path: string; text: string; close: () => void }) {
  const form = useFields(draftOf(route, path), { path, text, revision: skill.revision, overwrite: false });
  const waiver = useWaiver(form.values.text);
  const [behind, setBehind] = useState(false);
  const leave = () => {
    form.clear();
    close();
  };
  const send = async () => {
    // A text area has only one kind of line end.
    const typed = text.includes("\r\n") ? form.values.text.replace(/\r?\n/g, "\r\n") : form.values.text;
    const revision = form.values.overwrite ? skill.revision : form.values.revision;
    warnOf((await post<Installed>(`${route}/files`, { path: form.given("path"), text: typed, revision, waive: waiver.revisions })).warnings);
    toast(`Saved ${form.values.path}. It reaches the next delegation.`);
    changed();
    leave();
  };
  const refused = (failure: Failure) => {
    setBehind(failure.code === "skill_changed");
    waiver.onRefusal(failure);
  };
  return (
    <Form verb="Save" buttons={<Button onClick={leave}>Discard</Button>} controls={waiver.controls} onSubmit={send} onRefusal={refused}>
      {!path && <Field label="Path"><input required autofocus placeholder="references/notes.md" {...exact} {...form.text("path")} /></Field>}
      <textarea class="mono" rows={24} aria-label="Text" autofocus={!!path} {...exact} {...form.text("text")} />
      {behind && <Check {...form.check("overwrite")}>Save it even so, over any change to this file</Check>}
      {waiver.fields}
    </Form>
  );
}

export const AddFile = (opened: Opened) => <Dialog drawer title="Add a file"><Editor {...opened} path="" text="" close={() => show(null)} /></Dialog>;

const Delete = ({ route, skill, changed, path }: Opened & { path: string }) => (
  <Ask title={`Delete ${path}?`} verb="Delete" kind="danger" onSubmit={() => post(`${route}/files`, { path, remove: true, revision: skill.revision }).then(() => note({ file: "" })).then(changed)}>
    <p>Runs keep the copies that were frozen for them.</p>
  </Ask>
);

export function FileDialog({ path, findings, ...opened }: Opened & { path: string; findings: API.ScanFinding[] }) {
  const { route, skill } = opened;
  const content = useContent(`${route}/files/${filePath(path)}`, skill.revision);
  const [editing, setEditing] = useState(!!useQuery("edit") || drafts.has(draftOf(route, path)));
  return (
    <Dialog drawer title={<Mono>{path}</Mono>} onClose={() => note({ file: "", line: "", edit: "" })}>
      <Fetched of={content}>
        {(file) => {
          const editable = skill.editable && file.whole && !file.binary && !file.text.includes("\ufffd");
          if (editing && editable) return <Editor {...opened} path={path} text={file.text} close={() => setEditing(false)} />;
          const buttons = (
            <>
              {editable && <Button class="small" icon="edit" onClick={() => setEditing(true)}>Edit</Button>}
              {skill.editable && path !== "SKILL.md" && <Button class="small" onClick={() => show(<Delete {...opened} path={path} />)}>Delete</Button>}
            </>
          );
          return <Contents name={path} of={file} origin={skill.name} buttons={buttons}><Marked text={file.text} findings={findings.filter((finding) => finding.file === path)} /></Contents>;
        }}
      </Fetched>
    </Dialog>
  );
}
