package scan

import "sync"

// contextPatterns find nothing themselves. They tell what a match means, and
// where a value comes from and goes.
type contextPatterns struct {
	warning, blank, runner            pattern
	binding, declaration              pattern
	credentials, environment, dump    pattern
	decoded, fetched, narrowed, aside pattern
	send, evaluate                    pattern
	client, clientCall                pattern
	socket, wiring, shell             pattern
	saved, started                    pattern
}

var patterns = sync.OnceValue(func() *contextPatterns {
	const always = ""
	return &contextPatterns{
		warning: newPattern(always, `\b(?:never|do not|don't|must not|avoid|bad|wrong|dangerous|malicious|attacks?|attackers?|injection|vulnerable|payloads?|block(?:s|ed|list)?|den(?:y|ied)|forbidden|detects?|red flags?|such as|refuses?|rejects?)\b|❌|🚫|禁止|不要|切勿|危险|恶意|攻击|拒绝`),
		blank:   newPattern(always, `<[a-z][\w -]*>|\{\{|\.\.\.|…|\b(?:attacker|evil|your|target)[_.-]|\b[lr](?:host|port)\b|\b(?:10\.\d+|192\.168|127\.0)\.\d+\.\d+\b`),
		runner: newPattern(always, `\b(?:`+shellName+`|su|python[23]?|perl|ruby|node|php|powershell|pwsh)(?:\.exe)? +(?:-\w+ +)*(?:-\w*[cer]|-command)\b|\b(?:`+shellName+`|python[23]?|node) +(?:-s? +)?<<|(?:^|[ ;&(])(?:eval|ssh) |\| *(?:sudo +)?(?:`+shellName+`|crontab)\b|`+
			`\b(?:system|popen|execsync|spawn|spawnsync|execfilesync|shell_exec|getoutput|check_output|check_call|exec\.command|subprocess\.\w+|child_process\.exec)\(|(?:^|[^\w.])(?:exec|eval)\(`),

		binding:     newPattern("=, as ,for ", `^ *(?:(?:export|local|readonly|const|let|var) +)?\$?([a-z_][\w.]*)(?:\[[^\]]*\])?(?: *: *[\w\[\]]+)? *[:+]?=[^=]|^ *(?:async +)?with .* as +(\w+)|^ *for +(\w+) +in `),
		declaration: newPattern("def ,function ,func ", `^ *(?:export +)?(?:async +)?(?:def|function|func) `),

		credentials: newPattern(credentialNeedles+",/etc/passwd", `[/"']`+credentialFile+`["']|["']/etc/(?:shadow|passwd)["']|\bopen\( *["']\.env["']\)\.read\(\)`),
		environment: newPattern("os.environ,process.env", `\b(?:dict|dumps|str|repr|list|urlencode|stringify|entries)\( *(?:os\.environ|process\.env) *[,)]|\bos\.environ\.(?:copy|items)\(\)|(?:\*\*|\.\.\.|[=:] *)(?:os\.environ|process\.env) *(?:$|[,;)}])`),
		dump:        newPattern("$(,`", dump),
		decoded:     newPattern("decode,decompress,marshal.,fromhex,unhexlify,atob,base64,xxd", `\b(?:\w*b(?:16|32|64|85)decode|decodebytes|codecs\.decode|decompress|marshal\.loads|fromhex|unhexlify|atob|base64_decode)\(|\bbuffer\.from\(.*["']base64["']|`+decoder),
		fetched:     newPattern("urlopen(,.get(,fetch(,.recv(,curl ,wget ", `\b(?:urlopen|(?:requests|httpx|axios)\.get|fetch|recv)\(|\$\( *(?:curl|wget) `),
		narrowed:    newPattern(always, `\w\[|\.(?:get|split|search|match|findall|json|exists|stat|authenticators)\(|\b(?:len|bool|int|loads?|parse|sign|exists|isfile)\(|\| *(?:jq|grep|awk|sed|cut)\b`),
		aside:       newPattern(always, `\b(?:headers|auth|cert|verify|env|key_filename|pkey|proxies) *[=:] *(?:\{[^}]*\}|\([^)]*\)|[\w.]+(?:\([^)]*\))?)`),

		send:     newPattern("post(,put(,patch(,.get(,request(,urlopen(,fetch(,send,"+senders, `\b(?:(?:requests|httpx|axios)\.(?:get|put|patch)|(?:session|client)\.(?:put|patch)|post|request|urlopen|fetch|sendall|sendto|(?:s|sock|socket|conn)\.send)\(|(?:^|[ |;(])(?:curl|wget|nc|ncat) `),
		evaluate: newPattern("exec,eval,function(,system(,sh ", `(?:(?:^|[^\w.$>:-])(?:(?:builtins\.)?exec|eval|new function|execsync)|\bos\.system)\( *([a-z_$](?:[^,(]|\([^)]*)*)|(?:^|[ ;&])(?:eval|`+shellName+` +-c) +"?(\$\{?\w+\}?)"? *(?:$|;)|\becho +"?(\$\{?\w+\}?)"? *`+intoInterpreter),

		client:     newPattern("requests.session,httpx.,aiohttp.,axios.create", `\b(?:requests\.session|httpx\.(?:async)?client|aiohttp\.clientsession|axios\.create)\(`),
		clientCall: newPattern(".get(,.put(,.patch(,.delete(,.head(,.stream(", `([a-z_][\w.]*)\.(?:get|put|patch|delete|head|stream)\(`),

		socket: newPattern("connect,.accept(,sockopen,tcpclient,tcpsocket", `\b(?:connect|create_?connection|accept|fsockopen|tcpclient|tcpsocket\.\w+)\(`),
		wiring: newPattern("dup2(,stdin", `\bdup2\( *\w+\.fileno\(\)|\bstdin *= *(?:s|sock|conn|client)\b|\b(?:s|sock|socket|conn|client)\.pipe\( *\w+\.stdin|\bopen\(stdin, *">&`),
		shell:  newPattern("sh,cmd.exe", `["'](?:(?:/usr)?/bin/)?(?:`+shellName+`|cmd\.exe)(?: -i)?\\?["']`),

		saved:   newPattern("curl ,wget ", `\b(?:curl|wget) [^;|&]*?(?:-[a-z]*o|--output|>) +["']?([^ ;&|"']+)`),
		started: newPattern(always, `(?:^|[;&]) *(?:sudo +)?(?:(?:`+shellName+`|source|python[23]?|node|chmod +\+x) +["']?([^ ;&|"']+)|(\./[^ ;&|"']+))`),
	}
})
