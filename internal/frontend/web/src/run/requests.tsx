// Every HTTP request of a run, sent or refused, and each with its response.

import { Link, note, useQuery } from "../lib/address";
import { get, params, server, url } from "../lib/api";
import { bytes, count, date, duration, excerpt, joined, number, offset } from "../lib/format";
import { useGet, useLoad } from "../lib/hooks";
import { Button, download } from "../ui/actions";
import { Dialog } from "../ui/dialog";
import { Check, type Options, Search, Select } from "../ui/fields";
import { Badge, Card, Empty, Facts, Fetched, Fold, Mono, Nothing, Table, tags, Verbatim } from "../ui/parts";
import { eventAt } from "./terms";
import type { Watch } from "./watch";

const onPage = 200;

const statuses: Options = [["", "Any outcome"], ["sent", "Sent"], ["refused", "Refused"], ["2xx", "2xx"], ["3xx", "3xx"], ["4xx", "4xx"], ["5xx", "5xx"], ["failed", "No answer"], ["unknown", "Unknown"]];
const methods: Options = [["", "Any method"], ...["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"].map((method) => [method, method] as const)];

export const requestsOf = (run: Run) => run.delegations.reduce((sum, d) => sum + (d.httpRequests ?? 0) + (d.httpRefused ?? 0), 0);

function Outcome({ of: { request, response } }: { of: API.TrafficExchange }) {
  if (request.refused) return <Badge tone="bad" title={request.refused.message}>refused</Badge>;
  if (!response?.status) return <Badge tone="warn">{response ? "no answer" : "unknown"}</Badge>;
  return <Badge tone={response.status < 400 ? "good" : "plain"}>{response.status}</Badge>;
}

function Exchange({ watch, id }: { watch: Watch; id: string }) {
  const withCredentials = !!useQuery("credentials");
  const whole = useGet<API.TrafficWhole>(watch.path + url`/requests/${id}` + params({ withCredentials }), watch.run.workedAt);
  return (
    <Dialog drawer title={<>Request <Mono>{id}</Mono></>} onClose={() => note({ id: undefined, credentials: undefined })}>
      <Fetched of={whole}>
        {(x) => (
          <div class="stack">
            <Facts of={[
              ["Outcome", <><Outcome of={x} /> {x.response && joined([bytes(x.response.body?.size ?? 0), duration(Math.round(x.response.totalMs))])}</>],
              ["Made", <>{date(x.time)}, by <Link to={eventAt(watch.path, x.delegation, x.request.call)}>a call of {x.delegation}</Link></>],
              ["Address", x.request.address],
              ["TLS", x.request.tls && joined([x.request.tls.version, x.request.tls.cipher, x.request.tls.problem ? `not verified: ${x.request.tls.problem}` : "verified"])],
              ["Secrets put in", tags(x.request.secrets)],
              ["Approval", x.request.approval ? <Link to={eventAt(watch.path, x.delegation, x.request.approval)}>{x.delegation}:{x.request.approval}</Link> : undefined],
            ]} />
            <Check checked={withCredentials} onChange={(on) => note({ credentials: Number(on) })}>Show the target's cookies and tokens</Check>
            <h3>Request</h3>
            <Verbatim>{x.sent.trimEnd()}</Verbatim>
            <h3>Response</h3>
            <Verbatim>{x.received.trimEnd()}</Verbatim>
            {x.chain && <Fold summary="The target's certificates">{() => <Verbatim>{x.chain}</Verbatim>}</Fold>}
          </div>
        )}
      </Fetched>
    </Dialog>
  );
}

function RequestList({ watch }: { watch: Watch }) {
  const { run, path } = watch;
  const filter = { url: useQuery("url"), text: useQuery("text"), method: useQuery("method"), status: useQuery("status"), delegation: useQuery("delegation") };
  const [skip, chosen] = [Number(useQuery("skip")), useQuery("id")];
  const query = params({ ...filter, skip, limit: onPage });
  // The server reads the run for each answer, so a busy one is asked only once a second.
  const found = useLoad((signal) => get<API.Requests>(`${path}/requests${query}`, signal), [query, requestsOf(run), run.workedAt], run.status === "running" ? 1000 : undefined);
  const narrow = (name: string) => (value: string) => note({ [name]: value, skip: undefined });
  const choice = (label: string, name: keyof typeof filter, options: Options) =>
    <Select label={label} options={options} value={filter[name]} onInput={(event) => narrow(name)(event.currentTarget.value)} />;
  return (
    <>
      <div class="bar">
        <Search label="In the URL" value={filter.url} onSearch={narrow("url")} />
        <Search label="In headers and bodies" value={filter.text} onSearch={narrow("text")} />
        {choice("Method", "method", methods)}
        {choice("Outcome", "status", statuses)}
        {choice("Delegation", "delegation", [["", "Any delegation"], ...run.delegations.map((d) => [d.id, `${d.id} ${d.agentId}`] as const)])}
        <Button class="end" icon="download" onClick={() => download(`${path}/har${params(filter)}`, `remit-${run.id.slice(0, 8)}.har`)}>HAR</Button>
      </div>
      <Fetched of={found}>
        {({ total, requests }) => (
          <Card title={count(total, "request")} aside={total > onPage && `${number(skip + 1)} to ${number(skip + requests.length)}`}>
            {requests.length === 0 ? <Nothing>{requestsOf(run) ? "None matches." : "No request has been made."}</Nothing> : (
              <Table name="Requests" columns={[["URL"], ["Outcome"], ["Size", "num wide"], ["Id"], ["At", "num wide"]]}>
                {requests.map((x) => (
                  <tr key={x.id}>
                    <td class="lead">
                      <a class="cover line mono" href={params({ id: x.id })} onClick={(event) => { event.preventDefault(); note({ id: x.id }); }}>
                        <b>{excerpt(x.request.method, 12)}</b><span class="clip">{excerpt(x.request.url, 300)}</span>
                      </a>
                    </td>
                    <td class="fit"><Outcome of={x} /></td>
                    <td class="num wide">{x.response?.status ? bytes(x.response.body?.size ?? 0) : ""}</td>
                    <td class="fit muted mono">{x.id}</td>
                    <td class="num wide muted" title={date(x.time)}>{offset(x.time, run.startedAt)}</td>
                  </tr>
                ))}
              </Table>
            )}
            {total > onPage && (
              <div class="foot buttons">
                <Button class="small" disabled={skip === 0} onClick={() => note({ skip: Math.max(0, skip - onPage) })}>Earlier</Button>
                <Button class="small" disabled={skip + onPage >= total} onClick={() => note({ skip: skip + onPage })}>Later</Button>
              </div>
            )}
          </Card>
        )}
      </Fetched>
      {chosen && <Exchange key={chosen} watch={watch} id={chosen} />}
    </>
  );
}

export const RequestsView = ({ watch }: { watch: Watch }) => (
  <div class="scroll" tabIndex={0}>
    <div class="page">
      {server.saved ? <Empty icon="globe" title={count(requestsOf(watch.run), "request")}><p>The transcript names each. The run's export has them whole.</p></Empty> : <RequestList watch={watch} />}
    </div>
  </div>
);
